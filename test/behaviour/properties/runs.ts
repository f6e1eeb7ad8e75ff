/** The same cases every time. `PROPERTY_SEED` picks others, and `PROPERTY_SCALE` multiplies their number. */
export function runs(count: number) {
  return {
    seed: Number(process.env.PROPERTY_SEED ?? 2017),
    numRuns: Math.ceil(count * Number(process.env.PROPERTY_SCALE ?? 1)),
  };
}
