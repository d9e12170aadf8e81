/** Points the camera when the scene or the screen changes, and keeps the user's shot in the URL. */

import {
  type RefObject,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { useLocation, useNavigationType } from "react-router";

import { grown, type Scene } from "../layout/scene";
import { currentView, useView } from "../useView";
import { Camera, LEGIBLE, readShot, writeShot } from "./camera";

const OPENING_SCALE = 0.85;
/** The width of a job and a card: what one expansion adds. */
const STEP = 300;
const REMEMBER_AFTER_MS = 200;

export interface Framing {
  camera: Camera;
  /** The user moved the camera by a control. */
  remember: () => void;
}

/** `pivot` holds the key of the node that the user last acted on, which then keeps its place. */
export function useFraming(
  element: HTMLElement | null,
  scene: Scene,
  pivot: RefObject<string>,
): Framing | undefined {
  const [view, change] = useView();
  const [size, setSize] = useState("");
  const timer = useRef(0);
  const unwritten = useRef<() => void>(undefined);
  const framed = useRef<Scene>(undefined);
  const camera = useMemo(() => element && new Camera(element), [element]);

  const framing = useMemo(() => {
    if (!camera) return undefined;
    // Browsers refuse a page that rewrites its address many times a second.
    const remember = () => {
      clearTimeout(timer.current);
      const write = () => {
        unwritten.current = undefined;
        clearTimeout(timer.current);
        change({ at: writeShot(camera.shot) }, { replace: true });
      };
      unwritten.current = write;
      timer.current = window.setTimeout(write, REMEMBER_AFTER_MS);
    };
    return { camera, remember };
  }, [camera, change]);

  useEffect(() => {
    if (!element || !framing) return;
    const observer = new ResizeObserver(() => setSize(JSON.stringify(framing.camera.size)));
    observer.observe(element);
    const detach = framing.camera.attach(framing.remember);
    // A click may leave this entry of the history, which must have its shot by then.
    const flush = () => unwritten.current?.();
    const forget = () => {
      unwritten.current = undefined;
      clearTimeout(timer.current);
    };
    addEventListener("pointerdown", flush, true);
    addEventListener("popstate", forget);
    return () => {
      observer.disconnect();
      detach();
      forget();
      removeEventListener("pointerdown", flush, true);
      removeEventListener("popstate", forget);
    };
  }, [element, framing]);

  // Back and Forward go to the shot of their entry, whatever was last acted on.
  const { key } = useLocation();
  const isReturn = useNavigationType() === "POP";
  const [seen, setSeen] = useState(key);
  const [returns, setReturns] = useState(0);
  if (seen !== key) {
    setSeen(key);
    if (isReturn) setReturns(returns + 1);
  }
  const isRestoring = useEffectEvent(() => isReturn);

  const isPlaced = Boolean(view.at);
  useLayoutEffect(() => {
    if (!camera || !size) return;
    const earlier = framed.current;
    framed.current = scene;
    // The address lags behind the camera.
    const shot = unwritten.current ? camera.shot : readShot(currentView().at);
    const [before, now] = [earlier?.nodes.get(pivot.current), scene.nodes.get(pivot.current)];
    const whole = camera.fitting(scene.box);
    if (!shot && whole.scale >= LEGIBLE) {
      camera.go(whole);
    } else if (
      !isRestoring() &&
      earlier !== scene &&
      before &&
      now &&
      (shot || camera.shot.scale >= LEGIBLE)
    ) {
      const { x, y } = camera.shot;
      camera.go({ x: x + now.x - before.x, y: y + now.y - before.y });
      if (scene.nodes.size > (earlier?.nodes.size ?? 0)) camera.reveal(grown(now.box, STEP, 0));
      // With no shot, a return to this view would open on the root.
      if (shot || now.node.hops !== 0) framing?.remember();
    } else {
      camera.go(shot ?? camera.near(now ?? { x: 0, y: 0 }, OPENING_SCALE, scene.box));
    }
  }, [camera, framing, scene, size, isPlaced, returns, pivot]);

  return size ? framing : undefined;
}
