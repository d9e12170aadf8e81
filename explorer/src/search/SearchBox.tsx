import "./search.css";

import { Search } from "lucide-react";
import { type KeyboardEvent, useEffect, useId, useRef, useState } from "react";
import { useLocation, useNavigate } from "react-router";

import { useGraph } from "../api/useGraph";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import { useRecents } from "../home/Recents";
import { entityPath } from "../ui/EntityLink";
import { titleOf } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { platformOf } from "../ui/platforms";
import { useDebounced } from "../ui/useDebounced";

const SUGGESTIONS = graphql(`
  query Suggestions($text: String!) {
    suggestions(text: $text, first: 8) {
      entity {
        urn
        kind
        name
        qualifiedName
        platform
        ...Hosted
      }
    }
  }
`);

export function SearchBox() {
  const id = useId();
  const navigate = useNavigate();
  const { pathname, search } = useLocation();
  const searched = (pathname === "/search" && new URLSearchParams(search).get("q")) || "";
  const [text, setText] = useState(searched);
  useEffect(() => setText(searched), [searched]);
  const [isOpen, setIsOpen] = useState(false);
  const [activeUrn, setActiveUrn] = useState<string>();
  const input = useSlashKey();

  const isBlank = !text.trim();
  const settled = useDebounced(text.trim());
  const enabled = isOpen && settled !== "";
  const query = useGraph(SUGGESTIONS, { text: settled }, { enabled, keepPrevious: enabled });
  const recents = useRecents(isOpen).data?.recentlyViewed?.map((each) => each.dataset);
  const options = (isBlank ? recents : query.data?.suggestions?.map((each) => each.entity)) ?? [];
  const at = options.findIndex((option) => option.urn === activeUrn);

  function go(urn: string | undefined) {
    void navigate(urn ? entityPath(urn) : `/search?${new URLSearchParams({ q: text.trim() })}`);
    if (urn) setText("");
    setIsOpen(false);
    setActiveUrn(undefined);
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter") go(isOpen ? options[at]?.urn : undefined);
    else if (event.key === "Escape") setIsOpen(false);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const up = at < 0 ? options.length - 1 : at - 1;
      setActiveUrn(options[event.key === "ArrowUp" ? up : at + 1]?.urn);
      setIsOpen(true);
    } else return;
    event.preventDefault();
  }

  return (
    <search className="search-box">
      <Search size={14} aria-hidden />
      <input
        ref={input}
        role="combobox"
        aria-label="Search"
        aria-autocomplete="list"
        aria-expanded={isOpen}
        aria-controls={id}
        aria-activedescendant={isOpen && at >= 0 ? `${id}-${at}` : undefined}
        placeholder="Search tables, columns, jobs and dashboards"
        autoComplete="off"
        spellCheck={false}
        value={text}
        onChange={(event) => {
          setText(event.target.value);
          setActiveUrn(undefined);
          setIsOpen(true);
        }}
        onFocus={() => setIsOpen(true)}
        onClick={() => setIsOpen(true)}
        onBlur={() => setIsOpen(false)}
        onKeyDown={onKeyDown}
      />
      <kbd aria-hidden>/</kbd>
      <div className="suggestions" hidden={!isOpen} onMouseDown={(event) => event.preventDefault()}>
        {isBlank && options.length > 0 && <div className="caption">Recently viewed</div>}
        {!isBlank && query.errors[0] && <div className="caption">{query.errors[0].message}</div>}
        {!isBlank && query.warnings?.[0] && <div className="caption">{query.warnings[0]}</div>}
        <div role="listbox" id={id} aria-label="Suggestions">
          {options.map((option, index) => (
            <div
              key={option.urn}
              role="option"
              id={`${id}-${index}`}
              aria-selected={index === at}
              onClick={() => go(option.urn)}
            >
              <KindIcon kind={option.kind} />
              <span className="truncate grow">
                {titleOf(option)}
                <Host of={option} />
              </span>
              <span className="muted small">{platformOf(option.platform).label}</span>
            </div>
          ))}
          <div role="option" aria-selected={at < 0} onClick={() => go(undefined)}>
            <Search size={14} className="kind-icon" aria-hidden />
            <span className="truncate">
              {isBlank ? "Browse everything" : `Search for “${text.trim()}”`}
            </span>
          </div>
        </div>
      </div>
    </search>
  );
}

/** The slash key leads to this input, unless the user is typing elsewhere. */
function useSlashKey() {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function focus(event: globalThis.KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).matches("input, textarea, select")) return;
      event.preventDefault();
      input.current?.select();
      input.current?.focus();
    }
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  return input;
}
