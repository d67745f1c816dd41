import { useLayoutEffect, useState } from "preact/hooks";

import type { Outcome, Problem, Questions } from "./protocol";
import { type Place, placeIn } from "./scene";
import type { Position } from "./state";
import { useAnswer } from "./useAnswer";

/** A run comes with its first steps. This fetches those around any other moment. */
export function usePlace(outcome: Outcome, position: Position): Place & { problem?: Problem } {
  const { setup, cell } = outcome;
  const [wanted, setWanted] = useState<Questions["playback"][0]>();
  const { last, problem } = useAnswer("playback", wanted);
  const first = placeIn(outcome.playback, position);
  const place = first.atEdge && last?.details.setup === setup ? placeIn(last.answer, position) : first;
  useLayoutEffect(() => {
    const step = place.exact ? position.step : undefined;
    const run = { setup, cell: cell.index, replication: cell.replication };
    setWanted(place.atEdge ? { ...run, time: position.time, step } : undefined);
  }, [setup, place.atEdge && position.time, place.atEdge && position.step]);
  return { ...place, problem: place.atEdge ? problem : undefined };
}
