/** The surface that the graph is moved about on, by pointer and by keyboard. */

import { Layers, Maximize2, Minimize2, Scan, ZoomIn, ZoomOut } from "lucide-react";
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  type RefObject,
  useEffect,
  useEffectEvent,
  useId,
  useState,
} from "react";
import { flushSync } from "react-dom";

import { Button } from "../../ui/Button";
import { boxAt, grown, type PlacedNode, type Scene } from "../layout/scene";
import type { Path } from "../model/paths";
import { useView } from "../useView";
import { neighbour } from "./arrows";
import { Drawing, isSketched } from "./Drawing";
import { Minimap } from "./Minimap";
import type { NodeActions, Standing } from "./NodeView";
import { useFraming } from "./useFraming";
import { NOTHING_ISOLATED } from "./useNodeActions";

const ZOOM_STEP = 1.3;

interface Props {
  scene: Scene;
  path: Path | undefined;
  finder: ReactNode;
  /** The node that `finder` found last. Each new object brings it into view. */
  found: { key: string };
  pivot: RefObject<string>;
  standingOf: (key: string) => Standing;
  actions: NodeActions;
}

export function Canvas({ scene, path, finder, found, pivot, standingOf, actions }: Props) {
  const [view, change] = useView();
  const [surface, setSurface] = useState<HTMLElement | null>(null);
  const [focused, setFocused] = useState("");
  const framing = useFraming(surface, scene, pivot);
  const helpId = useId();
  const active =
    scene.nodes.get(focused) ?? scene.nodes.get(pivot.current) ?? [...scene.nodes.values()][0];

  function reveal({ box }: PlacedNode) {
    const before = JSON.stringify(framing?.camera.transform);
    framing?.camera.reveal(grown(box, 12));
    if (JSON.stringify(framing?.camera.transform) !== before) framing?.remember();
  }

  const [lastFound, setLastFound] = useState(found);
  if (lastFound !== found) {
    setLastFound(found);
    setFocused(found.key);
  }
  const revealFound = useEffectEvent((key: string) => {
    const placed = scene.nodes.get(key);
    if (placed) reveal(placed);
  });
  useEffect(() => revealFound(found.key), [found]);

  function zoomBy(factor: number) {
    framing?.camera.go({ scale: framing.camera.shot.scale * factor });
    framing?.remember();
  }

  function fit() {
    framing?.camera.go(framing.camera.fitting(scene.box));
    framing?.remember();
  }

  function step(arrow: string) {
    const next = active && neighbour(scene, active, arrow);
    if (!next) return;
    flushSync(() => setFocused(next.node.key));
    reveal(next);
    surface?.querySelector<HTMLElement>(".node-face[tabindex='0']")?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key.startsWith("Arrow")) step(event.key);
    else if (event.key === "+" || event.key === "=") zoomBy(ZOOM_STEP);
    else if (event.key === "-") zoomBy(1 / ZOOM_STEP);
    else if (event.key === "0") fit();
    else if (event.key === "Escape" && (view.node || view.wide))
      change(view.node ? NOTHING_ISOLATED : { wide: false });
    else return;
    event.preventDefault();
  }

  function onClick(event: MouseEvent) {
    if (!framing || event.target !== surface) return;
    if (isSketched(scene, framing.camera)) {
      framing.camera.reveal(boxAt(framing.camera.pointAt(event)));
      framing.remember();
    } else if (view.node) {
      change(NOTHING_ISOLATED);
    }
  }

  return (
    <div className="canvas">
      <div className="canvas-tools">
        {finder}
        {(view.ungrouped || [...scene.nodes.values()].some(({ node }) => node.members)) && (
          <Button
            icon={Layers}
            variant="quiet"
            label="Group fan-outs"
            aria-pressed={!view.ungrouped}
            onClick={() => change({ ungrouped: !view.ungrouped, at: "" })}
          />
        )}
        <Button
          icon={ZoomOut}
          variant="quiet"
          label="Zoom out"
          data-repeats
          onClick={() => zoomBy(1 / ZOOM_STEP)}
        />
        <Button
          icon={ZoomIn}
          variant="quiet"
          label="Zoom in"
          data-repeats
          onClick={() => zoomBy(ZOOM_STEP)}
        />
        <Button icon={Scan} variant="quiet" label="Show the whole graph" onClick={fit} />
        <Button
          icon={view.wide ? Minimize2 : Maximize2}
          variant="quiet"
          label={view.wide ? "Back to the page" : "Fill the window"}
          onClick={() => change({ wide: !view.wide })}
        />
      </div>
      <div
        ref={setSurface}
        className="surface"
        role="application"
        aria-label="Lineage graph"
        aria-describedby={helpId}
        tabIndex={-1}
        onKeyDown={onKeyDown}
        onClick={onClick}
        onFocus={({ target }) => {
          const placed = scene.nodes.get(target.closest<HTMLElement>(".node")?.dataset.key ?? "");
          if (!placed) return;
          setFocused(placed.node.key);
          // A click must not move what it is aimed at.
          if (target.matches(":focus-visible")) framing?.camera.reveal(grown(placed.box, 12));
        }}
      >
        {framing && active && (
          <Drawing
            {...{ scene, path, standingOf, actions }}
            camera={framing.camera}
            active={active.node.key}
          />
        )}
      </div>
      {framing && <Minimap scene={scene} path={path} framing={framing} />}
      <p id={helpId} hidden>
        Left and right follow the edges, and up and down move within a layer. Enter isolates a path
        and Escape clears it. Plus and minus zoom, and zero shows the whole graph.
      </p>
    </div>
  );
}
