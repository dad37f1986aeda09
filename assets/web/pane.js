// One deck.gl map with its background, place names, legend, scale and credits.
import { element, rough } from "./common.js";
import { savePicture } from "./picture.js";
import * as deck from "./vendor/deck.gl/deck.js";

const cameras = new Map(); // by place, so that a view outlasts a change of controls
const panes = new Set();
const spare = []; // a new WebGL context takes most of a second on a slow computer, so panes are reused
const PIXELS_A_NAME = 20_000; // of the map
const PANEL = 280; // pixels that a panel takes from the right of a wide map
const REACH = 5; // pixels around a pointer within which a mark is picked
const DRAG = 8; // pixels that a press must move to be a drag, and no click
const EQUATOR_METRES = 40075017;

function tiles(id, data, tileSize, maxZoom, extra) {
  return new deck.TileLayer({
    id, data, tileSize, maxZoom, maxRequests: 4, ...extra,
    onTileError: () => {}, // a street tile that fails leaves the bundled one showing
    renderSubLayers: ({ data: image, tile, ...rest }) =>
      image && new deck.BitmapLayer({ ...rest, image, bounds: tile.boundingBox.flat() }),
  });
}

export class Pane {
  static open(parent) {
    const pane = spare.pop() ?? new Pane();
    parent.append(pane.node);
    panes.add(pane);
    return pane;
  }

  constructor() {
    const box = (name, ...children) => element("div", { className: `wm-box wm-${name}` }, ...children);
    const button = (text, ariaLabel, onclick) => element("button", { ariaLabel, title: ariaLabel, onclick }, text);
    const zoom = (by) => () => this.move({ ...this.camera, zoom: this.camera.zoom + by });
    const zooms = box(
      "zoom",
      button("+", "Zoom in", zoom(1)),
      button("−", "Zoom out", zoom(-1)),
      button("⌂", "Show everything", () => this.move(this.whole(), false)),
      button("⤓", "Save as a picture", () => this.save()),
    );
    [this.legend, this.tip, this.note, this.panel] = ["legend", "tip", "note", "panel"].map((name) => box(name));
    [this.labels, this.scale, this.credit] = ["labels", "scale", "credit"].map((name) => element("div", { className: `wm-${name}` }));
    const canvas = element("canvas", { ariaLabel: "Map" });
    this.frame = element("div", { className: "wm-pane" }, canvas, this.labels, this.scale, this.credit, this.legend, zooms, this.tip, this.note);
    this.frame.onpointerleave = () => this.tip.replaceChildren();
    this.node = element("div", { className: "wm-column" }, this.frame, this.panel);
    // deck.gl's own click is lost if the press seems to last a quarter of a second, as it does on a busy computer.
    canvas.addEventListener("pointerdown", (event) => (this.pressed = event));
    canvas.addEventListener("click", (event) => this.click(event));
    this.names = [];
    this.deck = new deck.Deck({
      canvas,
      deviceProps: { type: "webgl" },
      controller: { dragRotate: false, touchRotate: false, doubleClickZoom: false },
      pickingRadius: REACH,
      onViewStateChange: ({ viewState }) => this.scene && this.move(viewState),
      onResize: () => this.camera && (this.camera.moved ? this.follow() : this.move(this.whole(this.camera.bounds), false)),
      onHover: (info) => this.hover(info),
      getCursor: ({ isDragging }) => (isDragging ? "grabbing" : this.tip.textContent ? "pointer" : "grab"),
      onAfterRender: () => {
        this.frame.dataset.drawn = this.deck.props.layers.every((layer) => layer.isLoaded) && !this.drawing?.loading ? this.shown : "";
        if (!this.frame.dataset.drawn) return;
        if (!performance.getEntriesByName("first map").length) performance.mark("first map");
        this.drawing?.drawn?.();
      },
    });
  }

  get camera() {
    return cameras.get(this.scene?.place);
  }

  viewport(camera = this.camera) {
    return new deck.WebMercatorViewport({ ...camera, width: this.frame.clientWidth || 600, height: this.frame.clientHeight || 400 });
  }

  whole(bounds = this.scene.bounds) {
    const [west, south, east, north] = bounds;
    const right = this.scene.panel && this.frame.clientWidth > 640 ? PANEL : 0;
    const padding = { top: 16, bottom: 16, left: 16, right: 16 + right };
    const { longitude, latitude, zoom } = this.viewport({}).fitBounds([[west, south], [east, north]], { padding, maxZoom: 13 });
    return { longitude, latitude, zoom, bounds };
  }

  /**
   * Show a drawing, which gives `layers(viewport, moment)`, `legend(viewport)` and `describe(info)`. It may give its own
   * `names`, a `panel`, a way to `find` what a pointer is on, and what to do once `drawn`. It calls `changed` when it has something new to show.
   */
  show(scene, drawing, saved) {
    Object.assign(this, { scene, drawing, shown: scene.kind, hovered: undefined });
    drawing.changed = () => this.drawing === drawing && this.follow();
    drawing.failed = (error) => (this.note.textContent = `The map could not be drawn. ${error.message}`);
    this.frame.dataset.drawn = "";
    if (!this.camera?.moved) cameras.set(scene.place, saved ?? this.whole());
    const credits = scene.credits.map(([text, href]) => (href ? element("a", { href, target: "_blank", rel: "noopener" }, text) : text));
    this.credit.replaceChildren(...credits.flatMap((credit) => [" · ", credit]).slice(1));
    this.note.replaceChildren();
    this.follow();
  }

  /** A camera that the visitor has not `moved` goes on fitting its bounds as the pane changes size. */
  move({ longitude, latitude, zoom, bounds }, moved = true) {
    cameras.set(this.scene.place, { longitude, latitude, zoom: Math.min(Math.max(zoom, -1.2), 16), bounds, moved });
    for (const pane of panes) if (pane.scene?.place === this.scene.place) pane.follow();
  }

  follow() {
    const { longitude, latitude, zoom } = this.camera;
    // The controller keeps longitudes within 180 degrees, while an area across the antimeridian runs on past it.
    const turn = this.scene.kind === "world" ? 0 : 360 * Math.round((this.scene.bounds[0] - longitude) / 360);
    this.view = { longitude: longitude + turn, latitude, zoom };
    this.deck.setProps({ viewState: { ...this.view, minZoom: -1.2, maxZoom: 16, normalize: false } });
    this.draw();
    const metres = (EQUATOR_METRES * Math.cos((latitude * Math.PI) / 180)) / (512 * 2 ** zoom);
    const power = 10 ** Math.floor(Math.log10(110 * metres));
    const length = [5, 2, 1].map((lead) => lead * power).find((option) => option <= 110 * metres);
    this.scale.style.width = `${length / metres}px`;
    this.scale.textContent = length < 1000 ? `${length} m` : `${rough(length / 1000)} km`;
    this.placeNames();
    clearTimeout(this.naming);
    this.naming = setTimeout(() => this.annotate().catch(() => {}), 60);
  }

  /** The legend, the panel and the names, which wait until the camera rests. */
  async annotate() {
    const [{ scene, drawing, view }, viewport] = [this, this.viewport(this.view)];
    const note = scene.note ? [element("small", {}, scene.note)] : [];
    this.legend.replaceChildren(element("b", {}, scene.unit), ...drawing.legend(viewport).map((row) => row.cloneNode(true)), ...note);
    this.panel.replaceChildren(...(drawing.panel?.(viewport) ?? []));
    const names = drawing.names ? drawing.names(viewport) : await this.placesInView(viewport);
    if (view !== this.view || !this.scene) return;
    this.names = this.legible(names, viewport).map(([name, ...where]) => [element("span", {}, name), ...where]);
    this.labels.replaceChildren(...this.names.map(([node]) => node));
    this.placeNames();
  }

  draw() {
    if (!this.drawing) return;
    const { api, streets, outline = [], kind } = this.scene;
    const background = [
      // A layer of tiles shows nothing once the world is smaller than one of them.
      this.view.zoom < 0 ? new deck.BitmapLayer({ id: "globe", image: `${api}/tiles/0/0/0.png`, bounds: [-180, -85.051, 180, 85.051] }) : tiles("land", `${api}/tiles/{z}/{x}/{y}.png`, 512, 12),
      streets && kind !== "world" && tiles("streets", streets, 256, 19, { desaturate: 0.8, opacity: 0.55 }),
    ];
    const edge = outline.length && new deck.PathLayer({ id: "outline", data: outline, getPath: (ring) => ring, getColor: [70, 80, 95, 190], widthUnits: "pixels", getWidth: 1.3 });
    const layers = this.drawing.layers(this.viewport(this.view), this.clock?.moment ?? 0);
    this.deck.setProps({ layers: [...background, ...(kind === "heat" ? [...layers, edge] : [edge, ...layers])].filter(Boolean) });
  }

  async placesInView(viewport) {
    const view = [...viewport.getBounds(), viewport.zoom].map((value) => value.toFixed(3));
    return (await (await fetch(`${this.scene.api}/labels?view=${view}`)).json()).map(([name, ...position]) => [name, position, 2]);
  }

  /** The first of some [name, position, radius of its mark] that find room beside their marks, as [name, position, shift]. */
  legible(names, viewport) {
    const frame = this.frame.getBoundingClientRect();
    const boxes = [...this.node.querySelectorAll(".wm-legend, .wm-panel, .wm-zoom, .wm-clock")].map((node) => node.getBoundingClientRect());
    const [most, kept, taken] = [8 + (frame.width * frame.height) / PIXELS_A_NAME, [], [...boxes]];
    const box = (x, y, half, high) => ({ left: x - half, right: x + half, top: y - high, bottom: y + high });
    const isFree = (own, others = taken) => others.every((other) => own.right < other.left || own.left > other.right || own.bottom < other.top || own.top > other.bottom);
    const isIn = (own) => own.left > frame.left && own.right < frame.right && own.top > frame.top && own.bottom < frame.bottom - 16;
    for (const [name, position, radius] of names) {
      const [x, y] = viewport.project(position).map((pixels, axis) => pixels + (axis ? frame.y : frame.x));
      if (!isIn(box(x, y, 0, 0)) || !isFree(box(x, y, 0, 0), boxes)) continue;
      const half = 3 * name.length + 4;
      const shifts = [[0, -radius - 9], [0, radius + 9], [radius + half + 2, 0], [-radius - half - 2, 0]];
      const shift = shifts.find(([east, south]) => [isIn, isFree].every((test) => test(box(x + east, y + south, half, 8))));
      if (!shift) continue;
      taken.push(box(x + shift[0], y + shift[1], half + 3, 9), box(x, y, radius, radius));
      if (kept.push([name, position, shift]) >= most) break;
    }
    return kept;
  }

  placeNames() {
    const viewport = this.viewport(this.view);
    for (const [node, position, [east, south]] of this.names) {
      const [x, y] = viewport.project(position);
      node.dataset.at = [x, y];
      node.style.transform = `translate(${x + east}px, ${y + south}px) translate(-50%, -50%)`;
    }
  }

  async click({ offsetX: x, offsetY: y, clientX, clientY }) {
    if (!this.drawing || Math.hypot(clientX - this.pressed.clientX, clientY - this.pressed.clientY) > DRAG) return;
    const isDescribed = this.hovered && Math.hypot(this.hovered.x - x, this.hovered.y - y) < 2; // among close marks, the one in the tip
    const picked = isDescribed || this.drawing.find ? this.hovered : await this.deck.pickObjectAsync({ x, y, radius: REACH });
    if (this.drawing) this.onClick(this.under({ ...picked, x, y, coordinate: this.viewport(this.view).unproject([x, y]) }));
  }

  under(info) {
    if (!this.drawing?.find) return info;
    const object = info.x >= 0 ? this.drawing.find(info, this.viewport(this.view)) : undefined;
    return { ...info, object, picked: Boolean(object) };
  }

  save() {
    this.deck.redraw("picture");
    const title = [this.scene.title, this.node.querySelector("output")?.textContent].filter(Boolean).join(", ");
    savePicture(this.frame, [...this.labels.children, this.legend, this.scale, this.credit], title);
  }

  hover(pointer) {
    const info = this.under((this.hovered = pointer));
    this.tip.textContent = (info.picked && this.drawing?.describe(info, this.clock?.moment ?? 0)) || "";
    const flip = (at, size, room) => (at + size + 14 > room ? Math.max(at - size - 14, 0) : at + 14);
    this.tip.style.left = `${flip(info.x, this.tip.offsetWidth, this.frame.clientWidth)}px`;
    this.tip.style.top = `${flip(info.y, this.tip.offsetHeight, this.frame.clientHeight)}px`;
  }

  remove() {
    clearTimeout(this.naming);
    this.stopClock();
    this.scene = this.drawing = undefined;
    this.frame.dataset.drawn = this.shown = "";
    this.deck.setProps({ layers: [] });
    for (const part of [this.labels, this.tip, this.panel, this.legend]) part.replaceChildren();
    this.node.remove();
    panes.delete(this);
    spare.push(this);
  }

  stopClock() {
    this.clock?.play(false);
    this.clock?.node.remove();
    this.clock = undefined;
  }
}
