/**
 * The scene on the screen. Only what is in or near the window is in the document, and a move is
 * one change of transform. From far away, a large graph is a sketch on a canvas instead.
 */

import { useLayoutEffect, useMemo, useRef, useState } from "react";

import { type Box, contains, grown, overlap, type Scene } from "../layout/scene";
import type { Path } from "../model/paths";
import type { Camera } from "./camera";
import { Edges } from "./Edges";
import { GroupView } from "./GroupView";
import { type NodeActions, NodeView, type Standing } from "./NodeView";
import { sketch } from "./sketch";

const SKETCH = { belowScale: 0.4, aboveNodes: 120 };
/** Drawn beyond each side of the screen, in pixels, so that a short move draws nothing anew. */
const OVERSCAN = 200;

interface Props {
  scene: Scene;
  camera: Camera;
  path: Path | undefined;
  /** The key of the graph's one stop for Tab. It is drawn wherever it is, to keep the focus. */
  active: string;
  standingOf: (key: string) => Standing;
  actions: NodeActions;
}

export function isSketched(scene: Scene, camera: Camera): boolean {
  return camera.transform.k < SKETCH.belowScale && scene.nodes.size > SKETCH.aboveNodes;
}

export function Drawing({ scene, camera, path, active, standingOf, actions }: Props) {
  const world = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [drawn, setDrawn] = useState<Box>();

  useLayoutEffect(() => {
    let frame = 0;
    const paint = () => canvas.current && sketch(canvas.current, scene, camera.window, path);
    const unwatch = camera.watch(() => {
      const {
        transform: { x, y, k },
        window,
      } = camera;
      world.current?.style.setProperty("transform", `translate(${x}px, ${y}px) scale(${k})`);
      cancelAnimationFrame(frame);
      const isFar = isSketched(scene, camera);
      if (isFar) frame = requestAnimationFrame(paint);
      setDrawn((box) => {
        if (isFar) return undefined;
        const serves =
          box && contains(box, window) && contains(grown(window, (3 * OVERSCAN) / k), box);
        return serves ? box : grown(window, OVERSCAN / k);
      });
    });
    return () => {
      unwatch();
      cancelAnimationFrame(frame);
    };
  }, [camera, scene, path]);

  const [edges, links] = useMemo(() => {
    const isDrawn = ({ box }: { box: Box }) => drawn && overlap(box, drawn);
    return [scene.edges.filter(isDrawn), scene.links.filter(isDrawn)] as const;
  }, [scene, drawn]);
  const nodes = [...scene.nodes].filter(
    ([key, { box }]) => key === active || (drawn && overlap(box, drawn)),
  );

  return (
    <>
      <canvas ref={canvas} className={drawn ? "sketch unused" : "sketch"} aria-hidden />
      <div ref={world} className="world">
        {drawn && <Edges edges={edges} links={links} path={path} within={drawn} />}
        {nodes.map(([key, placed]) => {
          const View = placed.node.members ? GroupView : NodeView;
          return (
            <View
              key={key}
              placed={placed}
              actions={actions}
              isActive={key === active}
              {...standingOf(key)}
            />
          );
        })}
      </div>
    </>
  );
}
