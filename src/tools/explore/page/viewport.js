/* exported Viewport */

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** Pans and zooms a group within an SVG element, by pointer and by keyboard. */
class Viewport {
  /** The pixels that a pointer may move during a click. */
  static SLOP = 4;
  /** The pixels kept between the edge and whatever is brought into view. */
  static MARGIN = 24;

  x = 0;
  y = 0;
  scale = 1;

  /**
   * @param {HTMLElement} canvas
   * @param {HTMLElement} group
   */
  constructor(canvas, group) {
    this.canvas = canvas;
    this.group = group;
    this.listenToPointer();
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = canvas.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
    });
    canvas.addEventListener("keydown", (event) => this.press(event));
  }

  listenToPointer() {
    let [lastX, lastY, isDown, isDrag] = [0, 0, false, false];
    this.canvas.addEventListener("pointerdown", (event) => {
      [lastX, lastY, isDown, isDrag] = [event.clientX, event.clientY, event.button === 0, false];
    });
    this.canvas.addEventListener("pointermove", (event) => {
      const [right, down] = [event.clientX - lastX, event.clientY - lastY];
      isDown &&= event.buttons === 1;
      if (isDown && (isDrag || Math.hypot(right, down) > Viewport.SLOP)) {
        // The canvas then gets the click that ends the drag, and no card does.
        this.canvas.setPointerCapture(event.pointerId);
        [lastX, lastY, isDrag] = [event.clientX, event.clientY, true];
        this.pan(right, down);
      }
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { width, height } = this.canvas.getBoundingClientRect();
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      ArrowLeft: () => this.pan(80, 0),
      ArrowRight: () => this.pan(-80, 0),
      ArrowUp: () => this.pan(0, 80),
      ArrowDown: () => this.pan(0, -80),
      "+": () => this.zoom(1.25, width / 2, height / 2),
      "=": () => this.zoom(1.25, width / 2, height / 2),
      "-": () => this.zoom(0.8, width / 2, height / 2),
    };
    const action = keys[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    this.x += right;
    this.y += down;
    this.group.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  /**
   * Zooms about a point of the canvas.
   * @param {number} factor
   * @param {number} x
   * @param {number} y
   */
  zoom(factor, x, y) {
    const allowed = Math.min(Math.max(this.scale * factor, Math.min(this.scale, 0.05)), 4) / this.scale;
    this.scale *= allowed;
    this.pan((x - this.x) * (1 - allowed), (y - this.y) * (1 - allowed));
  }

  /**
   * Shows all of a box, or its top if that would take a scale below `least`.
   * @param {Box} box
   * @param {number} least
   * @param {number} most
   */
  fit(box, least, most) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const margins = 2 * Viewport.MARGIN;
    this.scale = Math.max(least, Math.min(most, (width - margins) / box.width, (height - margins) / box.height));
    this.pan(width / 2 - (box.x + box.width / 2) * this.scale - this.x, Viewport.MARGIN - box.y * this.scale - this.y);
  }

  /**
   * Whether some of a box is in view.
   * @param {Box} box
   */
  shows(box) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const [left, top] = [this.x + box.x * this.scale, this.y + box.y * this.scale];
    return left < width && top < height && left + box.width * this.scale > 0 && top + box.height * this.scale > 0;
  }

  /**
   * Pans as little as brings a box into view. Of one that is too large, the top left is shown.
   * @param {Box} box
   */
  reveal(box) {
    const { width, height } = this.canvas.getBoundingClientRect();
    /** @type {(start: number, size: number, room: number) => number} */
    const shift = (start, size, room) => Math.max(Viewport.MARGIN - start, Math.min(0, room - Viewport.MARGIN - start - size));
    this.pan(
      shift(this.x + box.x * this.scale, box.width * this.scale, width),
      shift(this.y + box.y * this.scale, box.height * this.scale, height),
    );
  }
}
