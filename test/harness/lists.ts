export function many<Result>(count: number, make: () => Promise<Result>) {
  return Promise.all(Array.from({ length: count }, make));
}

export function statuses(answers: { status: number }[]) {
  return answers.map(({ status }) => status);
}

/** The time from the arrival of one call to that of the next. Load can only lengthen it. */
export function gaps(calls: { startedAt: number }[]) {
  return calls.slice(1).map((call, index) => call.startedAt - (calls[index]?.startedAt ?? 0));
}
