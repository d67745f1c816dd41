import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { type Phrase, t } from "./language";
import { holdsItsFiles, toLink } from "./link";
import type { State } from "./state";

export function CopyButton({ label, state }: { label: Phrase; state: () => State }): JSX.Element {
  const [copied, setCopied] = useState<Phrase>();
  useEffect(() => {
    const timer = setTimeout(setCopied, 3000, undefined);
    return () => {
      clearTimeout(timer);
    };
  }, [copied]);
  const copy = async () => {
    const link = new URL(toLink(state()), location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      setCopied(holdsItsFiles(state()) ? "Copied" : "Copied, without the large sample files");
    } catch {
      // Only a secure page has a clipboard, and a class may well be served without TLS.
      prompt(t(label), link);
    }
  };
  return (
    <button aria-live="polite" onClick={() => void copy()}>
      {t(copied ?? label)}
    </button>
  );
}
