import { Queue } from "../base/queue.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";

/** Someone who waits for a partition to have come as far as `endOffset`. */
export interface OffsetWaiter {
  readonly endOffset: number;
  /** What is left of the wait. Counting it down reads no clock, so no append pays for one and no jump affects it. */
  timeoutMs: number;
  settle(error: ErrorCode): void;
}

/** Those who wait for one of a partition's offsets, in the order in which they came. */
export class Waiters extends Queue<OffsetWaiter> {
  settleUpTo(offset: number, error: ErrorCode = Errors.NONE): void {
    while (this.length > 0 && this.peek()!.endOffset <= offset) this.shift()!.settle(error);
  }

  /** Call every `tickMs`. No wait ends early, and none runs over by more than two ticks. */
  age(tickMs: number): void {
    const overdue: OffsetWaiter[] = [];
    for (let left = this.length; left > 0; left--) {
      const waiter = this.shift()!;
      (waiter.timeoutMs > 0 ? this : overdue).push(waiter);
      waiter.timeoutMs -= tickMs;
    }
    for (const waiter of overdue) waiter.settle(Errors.REQUEST_TIMED_OUT);
  }
}
