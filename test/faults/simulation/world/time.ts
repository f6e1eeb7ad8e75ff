export const EPOCH = Date.UTC(2030, 0, 1);

/** Virtual time. One event runs at a time, and all that it sets off settles before the next. */
export class Time {
  now = EPOCH;
  /** Latest first. */
  private readonly events: { at: number; action: () => void }[] = [];

  /** Gives a way to call it off. */
  after(ms: number, action: () => void): () => void {
    const at = this.now + Math.max(0, Math.ceil(ms));
    let index = this.events.length;
    while (index > 0 && (this.events[index - 1]?.at ?? 0) <= at) index--;
    const event = { at, action };
    this.events.splice(index, 0, event);
    return () => {
      const place = this.events.lastIndexOf(event);
      if (place >= 0) this.events.splice(place, 1);
    };
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Node drains every promise job before an immediate, and nothing simulated waits for anything else. */
  runUntil(done: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const step = (): void => {
        try {
          const event = done() ? undefined : this.events.pop();
          if (!event) return void resolve();
          this.now = event.at;
          event.action();
          setImmediate(step);
        } catch (error) {
          reject(error);
        }
      };
      setImmediate(step);
    });
  }
}
