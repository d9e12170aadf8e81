/** Keeps the keyboard's place, and brings what went wrong into sight. */

import { useEffect, useRef, useState } from "react";

const STAND_IN = "data-focus-stand-in";

/** When what has the focus is removed, the next row takes it, or else what held it. */
export function keepFocus(): void {
  let nearby: Element[] = [];
  addEventListener("focusin", ({ target }) => {
    nearby = [];
    for (let at = target as Element | null; at; at = at.parentElement) {
      const next = at.matches("tr, li") && (at.nextElementSibling ?? at.previousElementSibling);
      nearby.push(at, ...(next ? [next] : []));
    }
  });
  new MutationObserver(() => {
    if (nearby[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const heir = nearby.find((each) => each.isConnected && each.checkVisibility());
    if (!(heir instanceof HTMLElement)) return;
    if (!heir.hasAttribute("tabindex")) heir.tabIndex = -1;
    heir.toggleAttribute(STAND_IN, true);
    heir.addEventListener("blur", () => heir.removeAttribute(STAND_IN), { once: true });
    heir.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

/** When the caller unmounts with the focus in it, that goes back to what had it before. */
export function useReturnedFocus(): void {
  const [opener] = useState(document.activeElement);
  useEffect(
    () => () => {
      const isLost = document.activeElement?.matches(`body, [${STAND_IN}]`);
      if (isLost && opener instanceof HTMLElement) opener.focus();
    },
    [opener],
  );
}

/**
 * A ref for a message. With each new `reason` it is scrolled into view. It also takes the focus,
 * unless the user is typing. Its element needs `tabIndex={-1}`.
 */
export function useAttention<Target extends HTMLElement = HTMLDivElement>(reason: unknown) {
  const ref = useRef<Target>(null);
  useEffect(() => {
    if (!reason) return;
    ref.current?.scrollIntoView({ block: "nearest" });
    if (!document.activeElement?.matches("input, textarea"))
      ref.current?.focus({ preventScroll: true });
  }, [reason]);
  return ref;
}
