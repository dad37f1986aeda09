// Play, pause, scrub and speed. Time is in moments: half hours from Monday 00:00, or whole days.
import { element } from "./common.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];

export class Clock {
  constructor(time, onTick) {
    Object.assign(this, { time, onTick, playing: false, touched: false });
    this.button = element("button", { onclick: () => this.play(!this.playing) }, "Play");
    this.slider = element("input", { type: "range", min: 0, ariaLabel: "Time" });
    this.slider.oninput = () => this.set(Number(this.slider.value));
    this.face = element("output", { ariaLabel: "Local time" });
    const options = SPEEDS.map((speed) => element("option", { value: speed, selected: speed === 1 }, `${speed}×`));
    this.speed = element("select", { ariaLabel: "Speed" }, ...options);
    this.node = element("div", { className: "wm-clock" }, this.button, this.face, this.slider, this.speed);
  }

  /** `smooth` clocks show minutes; `rate` is moments a second. */
  configure({ moments, daily, smooth, rate }) {
    Object.assign(this, { moments, daily, smooth, rate });
    Object.assign(this.slider, { max: moments - (smooth ? 0.1 : 1), step: smooth ? 0.1 : 1 });
    this.time %= moments;
    this.show();
  }

  get moment() {
    return this.smooth ? this.time : Math.floor(this.time);
  }

  show() {
    const day = Math.floor(this.moment / 48);
    const minutes = Math.floor((this.moment % 48) * 30 + 1e-6);
    const hour = [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, "0")).join(":");
    const week = this.moments > 7 * 48 ? `, week ${Math.floor(day / 7) + 1}` : "";
    this.face.value = this.daily ? `Day ${this.moment}` : `${WEEKDAYS[day % 7]} ${hour}${week}`;
    this.slider.value = this.moment;
  }

  set(time) {
    const before = this.moment;
    Object.assign(this, { time: time % this.moments, touched: true });
    this.show();
    if (this.moment !== before) this.onTick();
  }

  play(playing) {
    this.playing = playing;
    this.button.textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.frame);
    let last = performance.now();
    const step = () => {
      const now = performance.now();
      // A tab that was hidden resumes where it stopped.
      this.set(this.time + (Math.min(now - last, 500) / 1000) * this.rate * this.speed.value);
      last = now;
      this.frame = requestAnimationFrame(step);
    };
    if (playing) this.frame = requestAnimationFrame(step);
  }
}
