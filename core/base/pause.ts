/**
 * The rule that keeps repeated work to a share of a core: pause `factor` times as long as the work
 * took, within two bounds. All times are in milliseconds.
 */
export function pauseByCost(factor: number, { shortest = 0, longest = Infinity }) {
  return (cost: number) => Math.min(Math.max(factor * cost, shortest), longest);
}
