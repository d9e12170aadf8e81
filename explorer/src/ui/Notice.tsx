import { CircleAlert, Inbox, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import type { ApiError } from "../api/client";
import { Button } from "./Button";
import { useAttention } from "./focus";

const ICONS = { info: Info, warning: TriangleAlert, danger: CircleAlert };

export function Notice({
  tone = "info",
  children,
}: {
  tone?: keyof typeof ICONS;
  children: ReactNode;
}) {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon size={15} aria-hidden />
      <div className="grow">{children}</div>
    </div>
  );
}

/** Says what a list leaves out because something failed. */
export function Warnings({ messages }: { messages: string[] | undefined }) {
  return [...new Set(messages)].map((message) => (
    <Notice key={message} tone="warning">
      {message}
    </Notice>
  ));
}

const HEADLINES: Record<string, string> = {
  UNAUTHENTICATED: "You are signed out",
  FORBIDDEN: "Not allowed",
  NOT_FOUND: "Not found",
  RESERVED_SCHEMA: "Reserved schema",
  UNSUPPORTED: "Not supported here",
  BAD_INPUT: "Not accepted",
  CONFLICT: "Conflict",
  LIMIT_EXCEEDED: "Over a limit",
  RATE_LIMITED: "Too many requests",
  TIMEOUT: "Timed out, and no result was returned",
  CANCELLED: "Cancelled",
  DEPENDENCY_UNAVAILABLE: "A dependency is unavailable",
  UNREACHABLE: "The gateway cannot be reached",
};

export function ErrorNotice({
  error,
  onRetry,
}: {
  error: ApiError | undefined;
  onRetry?: () => void;
}) {
  if (!error) return null;
  return (
    <Notice tone="danger">
      <div className="row">
        <div className="grow">
          <strong>{HEADLINES[error.code] ?? "Something went wrong"}.</strong> {error.message}
          <div className="small mono">
            {error.code}
            {error.requestId && ` · request ${error.requestId}`}
          </div>
        </div>
        {onRetry && <Button onClick={onRetry}>Retry</Button>}
      </div>
    </Notice>
  );
}

/** Why what the user just did failed. It comes into view, and stays in view over a long list. */
export function ActionError({
  error,
  onRetry,
}: {
  error: ApiError | undefined;
  onRetry?: () => void;
}) {
  const ref = useAttention(error);
  return (
    error && (
      <div ref={ref} tabIndex={-1} className="action-error">
        <ErrorNotice error={error} onRetry={onRetry} />
      </div>
    )
  );
}

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
}

/** An answer that is truly empty. Never for a failure. */
export function Empty({ icon: Icon = Inbox, title, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon size={24} strokeWidth={1.5} aria-hidden />
      <strong>{title}</strong>
      {children && <div className="muted">{children}</div>}
    </div>
  );
}
