/** Lets `instead` answer when this user may not read a folder, so that it spoils no others. */
export async function unlessDenied<T>(work: Promise<T>, instead: (cause: string) => T): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== "EACCES" && code !== "EPERM") throw error;
    return instead(message);
  }
}
