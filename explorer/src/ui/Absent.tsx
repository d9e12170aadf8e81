/** The reasons why a value is not there, or not whole. Each has a look of its own. */

import "./absent.css";

import { CircleAlert, CircleDashed, CircleHelp, Lock, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import type { ApiError } from "../api/client";
import type { Loading } from "../api/useGraph";

interface Props {
  /** The reason, on hover. It is for a table's cell, which has no room for `children`. */
  title?: string;
  /** The reason, in place. */
  children?: ReactNode;
}

function mark(text: string, look: string, Icon: LucideIcon) {
  return function Mark({ title, children }: Props) {
    return (
      <>
        <span className={`badge ${look}`} title={title}>
          <Icon size={11} aria-hidden />
          {text}
        </span>
        {children && <span className="muted"> {children}</span>}
      </>
    );
  };
}

/** Nobody knows. */
export const Unknown = mark("Unknown", "is-unknown", CircleHelp);
/** It is known, and this user is not told. */
export const Withheld = mark("Withheld", "is-withheld", Lock);
/** What is shown is true, and there may be more. */
export const Incomplete = mark("Partial", "warning", CircleDashed);
/** It failed to load. */
export const Unavailable = mark("Unavailable", "danger", CircleAlert);

/** It is known that there is nothing. */
export function None({ children = "None" }: { children?: ReactNode }) {
  return <span className="muted">{children}</span>;
}

/** Stands for a field that an error left null. */
export function Failed({ error }: { error: ApiError | undefined }) {
  const Mark = error?.code === "FORBIDDEN" ? Withheld : Unavailable;
  return <Mark>{error?.message}</Mark>;
}

/** For a `Panel`: the query without the refusals of a field, which the page tells in its place. */
export function withoutRefusals<Query extends Loading<unknown>>(
  query: Query,
  field: string,
): Query {
  const isRefusal = ({ code, path }: ApiError) => code === "FORBIDDEN" && path.at(-1) === field;
  return { ...query, errors: query.errors.filter((error) => !isRefusal(error)) };
}
