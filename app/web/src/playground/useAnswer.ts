import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { ask } from "./engine";
import type { Problem, Questions } from "./protocol";

/** How long an outdated question may take to finish before it is cheaper to start a new worker. */
const patience = 250;

interface Answered<Kind extends keyof Questions> {
  /** The last good answer and its question. They stay while the next is on its way, or fails. */
  last?: { details: Questions[Kind][0]; answer: Questions[Kind][1] };
  problem?: Problem;
  busy: boolean;
  /** Busy for long enough to say so. */
  slow: boolean;
  stop: () => void;
}

/** Asks again whenever `details` is another object, one question at a time. Without details it rests. */
export function useAnswer<Kind extends keyof Questions>(
  kind: Kind,
  details: Questions[Kind][0] | undefined,
): Answered<Kind> {
  const [state, setState] = useState<Pick<Answered<Kind>, "last" | "problem"> & { settled?: object }>({});
  const turn = useRef(Promise.resolve());
  const running = useRef<AbortController>(null);
  useLayoutEffect(() => {
    if (!details) return;
    const controller = (running.current = new AbortController());
    let outdated = false;
    const run = async () => {
      const { answer, problem } = await ask(kind, details, controller.signal);
      if (!problem) setState({ settled: details, last: { details, answer } });
      else if (!outdated) setState(({ last }) => ({ settled: details, last, problem }));
    };
    turn.current = turn.current.then(() => (outdated ? undefined : run()));
    return () => {
      outdated = true;
      setTimeout(() => {
        controller.abort();
      }, patience);
    };
  }, [details]);

  const busy = details !== undefined && state.settled !== details;
  const [slow, setSlow] = useState(false);
  useEffect(() => {
    setSlow(false);
    const timer = busy ? setTimeout(setSlow, 300, true) : undefined;
    return () => {
      clearTimeout(timer);
    };
  }, [busy, state]);
  return { ...state, busy, slow: slow && busy, stop: () => running.current?.abort() };
}
