/** Asks a question on the terminal. Only yes is true. */
export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  process.stderr.write(`${question} [y/N] `);
  if (process.stdin.readableEnded) return false;
  const answers = createInterface({ input: process.stdin });
  try {
    for await (const answer of answers) return /^y(es)?$/i.test(answer.trim());
    return false;
  } finally {
    answers.close();
  }
}
