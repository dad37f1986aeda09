// One deck.gl map with its background, place names, legend, scale and credits.
import { element, rough } from "./common.js";

const cameras = new Map(); // by place, so that a view outlasts a change of controls
const panes = new Set();
const spare = []; // a new WebGL context takes most of a second on a slow computer, so panes are reused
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
      button("⌂", "Show everything", () => this.move(this.whole())),
    );
    [this.legend, this.tip, this.note] = ["legend", "tip", "note"].map((name) => box(name));
    [this.labels, this.scale, this.credit] = ["labels", "scale", "credit"].map((name) => element("div", { className: `wm-${name}` }));
    const canvas = element("canvas", { ariaLabel: "Map" });
    this.frame = element("div", { className: "wm-pane" }, canvas, this.labels, this.scale, this.credit, this.legend, zooms, this.tip, this.note);
    this.frame.onpointerleave = () => this.tip.replaceChildren();
    this.node = element("div", { className: "wm-column" }, this.frame);
    this.names = [];
    this.deck = new deck.Deck({
      canvas,
      controller: { dragRotate: false, touchRotate: false, doubleClickZoom: false },
      pickingRadius: 5,
      onViewStateChange: ({ viewState }) => this.scene && this.move(viewState),
      onResize: () => this.camera && this.follow(),
      onHover: (info) => this.hover(info),
      onClick: (info) => this.onClick(info),
      getCursor: ({ isDragging, isHovering }) => (isDragging ? "grabbing" : isHovering ? "pointer" : "grab"),
      onAfterRender: () => (this.frame.dataset.drawn = this.deck.props.layers.every((layer) => layer.isLoaded) ? this.shown : ""),
    });
  }

  get camera() {
    return cameras.get(this.scene?.place);
  }

  viewport(camera = this.camera) {
    return new deck.WebMercatorViewport({ ...camera, width: this.frame.clientWidth || 600, height: this.frame.clientHeight || 400 });
  }

  whole([west, south, east, north] = this.scene.bounds) {
    const { longitude, latitude, zoom } = this.viewport({}).fitBounds([[west, south], [east, north]], { padding: 16, maxZoom: 13 });
    return { longitude, latitude, zoom };
  }

  /** Show a drawing, which gives `layers(viewport, moment)`, `describe(info)` and a `legend`. */
  show(scene, drawing, saved) {
    Object.assign(this, { scene, drawing, shown: scene.kind });
    this.frame.dataset.drawn = "";
    if (!this.camera) cameras.set(scene.place, saved ?? this.whole());
    this.legend.replaceChildren(element("b", {}, scene.unit), ...drawing.legend.map((row) => row.cloneNode(true)));
    const credits = scene.credits.map(([text, href]) => (href ? element("a", { href, target: "_blank", rel: "noopener" }, text) : text));
    this.credit.replaceChildren(...credits.flatMap((credit) => [" · ", credit]).slice(1));
    this.note.replaceChildren();
    this.follow();
  }

  move({ longitude, latitude, zoom }) {
    cameras.set(this.scene.place, { longitude, latitude, zoom: Math.min(Math.max(zoom, -0.6), 16), moved: true });
    for (const pane of panes) if (pane.scene?.place === this.scene.place) pane.follow();
  }

  follow() {
    const { longitude, latitude, zoom } = this.camera;
    // The controller keeps longitudes within 180 degrees, while an area across the antimeridian runs on past it.
    const turn = this.scene.kind === "world" ? 0 : 360 * Math.round((this.scene.bounds[0] - longitude) / 360);
    this.view = { longitude: longitude + turn, latitude, zoom };
    this.deck.setProps({ viewState: { ...this.view, minZoom: -0.6, maxZoom: 16, normalize: false } });
    this.draw();
    const metres = (EQUATOR_METRES * Math.cos((latitude * Math.PI) / 180)) / (512 * 2 ** zoom);
    const power = 10 ** Math.floor(Math.log10(110 * metres));
    const length = [5, 2, 1].map((lead) => lead * power).find((option) => option <= 110 * metres);
    this.scale.style.width = `${length / metres}px`;
    this.scale.textContent = length < 1000 ? `${length} m` : `${rough(length / 1000)} km`;
    this.placeNames();
    clearTimeout(this.naming);
    this.naming = setTimeout(() => this.fetchNames().catch(() => {}), 120);
  }

  draw() {
    if (!this.drawing) return;
    const { api, streets, outline = [], kind } = this.scene;
    const background = [
      tiles("land", `${api}/tiles/{z}/{x}/{y}.png`, 512, 12),
      streets && kind !== "world" && tiles("streets", streets, 256, 19, { desaturate: 0.8, opacity: 0.55 }),
    ];
    const edge = new deck.PathLayer({ id: "outline", data: outline, getPath: (ring) => ring, getColor: [70, 80, 95, 190], widthUnits: "pixels", getWidth: 1.3 });
    const layers = this.drawing.layers(this.viewport(this.view), this.clock?.moment ?? 0);
    this.deck.setProps({ layers: [...background, ...(kind === "heat" ? [...layers, edge] : [edge, ...layers])].filter(Boolean) });
  }

  async fetchNames() {
    const view = [...this.viewport(this.view).getBounds(), this.view.zoom].map((value) => value.toFixed(3));
    const asked = this.view;
    const names = await (await fetch(`${this.scene.api}/labels?view=${view}`)).json();
    if (asked !== this.view || !this.scene) return;
    this.names = names.map(([name, ...position]) => [element("span", {}, name), position]);
    this.labels.replaceChildren(...this.names.map(([node]) => node));
    this.placeNames();
  }

  placeNames() {
    const viewport = this.viewport(this.view);
    for (const [node, position] of this.names) {
      const [x, y] = viewport.project(position);
      node.style.transform = `translate(${x}px, ${y}px) translate(-50%, -125%)`;
    }
  }

  hover(info) {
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
    for (const part of [this.labels, this.tip]) part.replaceChildren();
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
