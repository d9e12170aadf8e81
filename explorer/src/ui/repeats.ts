const ONCE = "button:not([data-repeats])";

/**
 * Makes a double click, or Enter held down, press one button once. The second press would land on
 * whatever the first had moved under the pointer. A button such as Zoom opts out by `data-repeats`.
 */
export function ignoreRepeats(): void {
  function ignore(event: Event) {
    if (!(event.target instanceof Element && event.target.closest(ONCE))) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", (event) => event.detail > 1 && ignore(event), true);
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && ignore(event),
    true,
  );
}
