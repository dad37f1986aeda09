// Additions to the Leaflet map of the drawing page: place names, and circles that keep their size when edited.

// streamlit-folium reports an edited circle as a bare point.
L.Circle.prototype.toGeoJSON = function () {
  const { lat, lng } = this.getLatLng();
  const degrees = this.getRadius() / 111195;
  const ring = Array.from({ length: 65 }, (_, step) => {
    const angle = ((step % 64) * Math.PI) / 32;
    return [lng + (degrees * Math.cos(angle)) / Math.cos((lat * Math.PI) / 180), lat + degrees * Math.sin(angle)];
  });
  return { type: "Feature", properties: {}, geometry: { type: "Polygon", coordinates: [ring] } };
};

const api = new URL("..", document.currentScript.src);

L.Map.addInitHook(function () {
  const names = L.layerGroup().addTo(this);
  const halo = "0 0 2px #fff, 0 0 2px #fff, 0 0 3px #fff";
  this.on("load moveend", async () => {
    const view = `${this.getBounds().toBBoxString()},${this.getZoom() - 1}`;
    const places = await (await fetch(new URL(`labels?view=${view}`, api))).json();
    names.clearLayers();
    for (const [name, lon, lat] of places) {
      const html = Object.assign(document.createElement("div"), { textContent: name });
      html.style.cssText = `width: max-content; transform: translate(-50%, -50%); font: 12px sans-serif; color: #3c4654; text-shadow: ${halo}`;
      L.marker([lat, lon], { icon: L.divIcon({ html, className: "", iconSize: [0, 0] }), interactive: false, keyboard: false }).addTo(names);
    }
  });
});

// The page hears only of saved edits, so each step of one counts as saved. What is on the map is then what is generated.
L.Map.addInitHook(function () {
  let timer;
  this.on("draw:editvertex draw:editmove draw:editresize draw:editstop draw:deletestop", () => {
    clearTimeout(timer);
    timer = setTimeout(() => this.fire("draw:edited", { layers: L.layerGroup() }), 100);
  });
});
