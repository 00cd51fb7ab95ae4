// Previews with their tracks. Only cameras that are on screen are asked for, so the others cost nothing.
import { $, $$, Refusal, api, sentence } from "./console.js";

const INTERVAL_MS = 250;
const COLOURS = { match: "#2dd4bf", track: "#ffffff", zone: "#60a5fa", mask: "#f87171" };

class Screen {
  picture = null;
  camera = null;
  /** Called after each painting, to draw on top. */
  overlay = () => {};

  constructor(section) {
    this.section = section;
    this.name = section.dataset.camera;
    this.canvas = $("canvas", section);
    this.pen = this.canvas.getContext("2d");
  }

  get visible() {
    const { top, bottom } = this.canvas.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  /** Canvas pixels to one of the page, so that lines and text keep their size. */
  get unit() {
    return this.canvas.width / this.canvas.clientWidth;
  }

  async update(camera) {
    this.camera = camera;
    Object.assign($("[data-state]", this.section), { textContent: camera.state, className: `badge ${camera.state}` });
    $("[data-format]", this.section).textContent = camera.width ? `${camera.width}×${camera.height} ${camera.codec}` : "";
    const jpeg = camera.state === "up" && this.visible && (await api("GET", `/api/cameras/${encodeURIComponent(this.name)}/preview`));
    const picture = jpeg ? await createImageBitmap(jpeg) : null;
    if (picture || camera.state !== "up") {
      this.picture?.close();
      this.picture = picture;
    }
    this.paint();
  }

  paint() {
    const { canvas, pen, camera, picture } = this;
    if (!camera) return;
    const shape = picture ? picture.height / picture.width : canvas.height / canvas.width;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.width * shape);
    pen.font = `600 ${13 * this.unit}px ${getComputedStyle(canvas).fontFamily}`;
    if (picture) pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
    for (const mask of camera.masks) this.polygon(mask, "mask", "ignored");
    for (const [name, zone] of Object.entries(camera.zones)) this.polygon(zone, "zone", name);
    if (picture) camera.tracks.forEach((track) => this.track(track));
    else {
      Object.assign(pen, { fillStyle: "#c5d0d8", textAlign: "center" });
      const words = camera.detail || (camera.state === "paused" ? "outside its schedule" : "waiting for a picture…");
      pen.fillText(sentence(words), canvas.width / 2, canvas.height / 2, canvas.width * 0.9);
    }
    this.overlay();
  }

  polygon(corners, kind, name) {
    const { canvas, pen } = this;
    const points = corners.map(([x, y]) => [x * canvas.width, y * canvas.height]);
    Object.assign(pen, { strokeStyle: COLOURS[kind], fillStyle: `${COLOURS[kind]}30`, lineWidth: 1.5 * this.unit });
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    pen.closePath();
    pen.fill();
    pen.stroke();
    if (name) this.label(name, ...points[0], kind);
  }

  track({ box, pose, person }) {
    const scale = [this.canvas.width / this.camera.width, this.canvas.height / this.camera.height];
    const [x, y, width, height] = box.map((value, index) => value * scale[index % 2]);
    const kind = person ? "match" : "track";
    Object.assign(this.pen, { strokeStyle: COLOURS[kind], lineWidth: 2 * this.unit });
    this.pen.strokeRect(x, y, width, height);
    this.label(`${person ?? "no match yet"}${pose ? ` · turned ${Math.abs(Math.round(pose[0]))}°` : ""}`, x - this.unit, y + height, kind);
  }

  label(text, x, y, kind) {
    const { canvas, pen, unit } = this;
    const [width, height] = [pen.measureText(text).width + 10 * unit, 20 * unit];
    [x, y] = [Math.max(0, Math.min(x, canvas.width - width)), Math.min(y, canvas.height - height)];
    Object.assign(pen, { fillStyle: COLOURS[kind], textAlign: "left" }).fillRect(x, y, width, height);
    Object.assign(pen, { fillStyle: "#0b1013" }).fillText(text, x + 5 * unit, y + 14.5 * unit);
  }
}

export const screens = $$("[data-camera]").map((section) => new Screen(section));

async function watch() {
  let trouble = "";
  try {
    if (document.hidden) return;
    const { problems, cameras } = await api("GET", "/api/cameras");
    trouble = problems.join("; ");
    const byName = new Map(cameras.map((camera) => [camera.name, camera]));
    await Promise.all(screens.filter(({ name }) => byName.has(name)).map((screen) => screen.update(byName.get(screen.name))));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    trouble = error.message;
    // A frozen picture must not pass for a live one.
    for (const screen of screens) if (screen.camera) screen.update({ ...screen.camera, state: "down", detail: trouble });
  } finally {
    const notice = Object.assign($("#problems"), { hidden: !trouble });
    if (trouble && notice.textContent !== sentence(trouble)) notice.textContent = sentence(trouble);
    setTimeout(watch, INTERVAL_MS);
  }
}
if (screens.length) watch();
