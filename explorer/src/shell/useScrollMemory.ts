import { type RefObject, useLayoutEffect } from "react";
import { useLocation, useNavigationType } from "react-router";

const SCROLLER = ".page-body, [role=tabpanel]";

/** How far the page was scrolled, by the key of its entry in the history. */
const offsets = new Map<string, number>();

/** Back and Forward return to where the page was. Browsers do that only for the whole window. */
export function useScrollMemory(main: RefObject<HTMLElement | null>): void {
  const { key } = useLocation();
  const isReturn = useNavigationType() === "POP";
  useLayoutEffect(() => {
    const element = main.current;
    // On a phone, it is the whole of `main` that scrolls.
    const scroller = () =>
      element && element.scrollHeight > element.clientHeight
        ? element
        : element?.querySelector(SCROLLER);
    if (isReturn) scroller()?.scrollTo({ top: offsets.get(key) ?? 0 });
    const note = () => offsets.set(key, scroller()?.scrollTop ?? 0);
    note();
    element?.addEventListener("scroll", note, true);
    return () => element?.removeEventListener("scroll", note, true);
  }, [main, key, isReturn]);
}
