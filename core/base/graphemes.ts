/** Created only where it is needed, because that takes longer than reading many sessions. */
let segmenter: Intl.Segmenter | undefined;

/** As `text.slice(0, end)`, but it never ends inside an emoji, or between a letter and its accent. */
export function startOf(text: string, end: number): string {
  if (/^[ -~]{2}$/.test(text.slice(end - 1, end + 1))) return text.slice(0, end);
  const cut = (segmenter ??= new Intl.Segmenter()).segment(text).containing(end);
  return text.slice(0, cut?.index);
}
