/** Created on first use, because that takes several milliseconds. */
let segmenter: Intl.Segmenter | undefined;

/** As `text.slice(0, end)`, but it never ends inside an emoji, or between a letter and its accent. */
export function startOf(text: string, end: number): string {
  const cut = (segmenter ??= new Intl.Segmenter()).segment(text).containing(end);
  return text.slice(0, cut?.index);
}
