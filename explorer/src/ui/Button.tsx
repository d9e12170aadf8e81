import type { LucideIcon } from "lucide-react";
import { type ComponentProps, type SyntheticEvent, useId } from "react";

interface Props extends ComponentProps<"button"> {
  variant?: "plain" | "primary" | "quiet" | "link";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  /** Disables the button. It stays focusable, and says this on hover and on focus. */
  disabledReason?: string | null;
}

export function Button({
  variant = "plain",
  icon: Icon,
  label,
  disabledReason,
  disabled,
  className = "",
  children,
  onClick,
  ...rest
}: Props) {
  const reasonId = useId();
  // Never the `disabled` attribute, which would drop the focus.
  const isOff = disabled || Boolean(disabledReason);
  return (
    <span className="has-tip" onPointerEnter={placeTip} onFocus={placeTip}>
      <button
        type="button"
        className={`button ${variant} ${children ? "" : "icon-only"} ${className}`}
        aria-label={label}
        title={disabledReason ? undefined : label}
        aria-disabled={isOff || undefined}
        aria-describedby={disabledReason ? reasonId : undefined}
        onClick={isOff ? (event) => event.preventDefault() : onClick}
        {...rest}
      >
        {Icon && <Icon size={14} aria-hidden />}
        {children}
      </button>
      {disabledReason && (
        <span role="tooltip" id={reasonId} className="tip">
          {disabledReason}
        </span>
      )}
    </span>
  );
}

/** Towards the middle of the window, where no edge of a panel cuts it off. */
function placeTip({ currentTarget }: SyntheticEvent<HTMLElement>) {
  const { left, top } = currentTarget.getBoundingClientRect();
  currentTarget.toggleAttribute("data-tip-right", left < innerWidth / 2);
  currentTarget.toggleAttribute("data-tip-above", top > innerHeight * 0.75);
}
