import { h } from "./dom.js";
import { percent, weekTime } from "./format.js";
import { card } from "./parts.js";
import { pin } from "./plot.js";

/** @import { Detail, Schedule, Span } from "./types.js" */

const dayName = new Intl.DateTimeFormat(undefined, { weekday: "short" });

/** The bounds for seven days from today, in the reader's time zone. @param {Detail} detail @param {number} now */
export function weekCard(detail, now) {
  const { week, schedules = [] } = detail;
  if (!week?.length) return null;
  /** @param {string | undefined} name */
  const colour = (name) => (name ? `series-${(schedules.findIndex((s) => s.name === name) + 3) % 5}` : "usual");
  const days = Array.from({ length: 7 }, (_, offset) => day(week, now, offset, colour));
  const hours = [0, 6, 12, 18, 24].map((n) => pin("x-tick", [n / 24, 1], `${String(n).padStart(2, "0")}:00`));
  return card(
    "week",
    "The week's schedule",
    h("span", { class: "quiet" }, `Bounds on pods · times in ${dayName.resolvedOptions().timeZone}`),
    h("ol", {}, days),
    h("div", { class: "axis", "aria-hidden": true }, hours),
    h(
      "ul",
      { class: "schedules" },
      schedules.map((s) =>
        h(
          "li",
          { class: s.max === 0 ? "sleep" : colour(s.name) },
          h("i", { class: "swatch" }),
          h("b", {}, s.name),
          h("span", { class: "quiet" }, describe(s)),
        ),
      ),
    ),
  );
}

/** @param {Span[]} week @param {number} now @param {number} offset @param {(name?: string) => string} colour */
function day(week, now, offset, colour) {
  /** A day is not always 24 hours long. @param {number} ahead */
  const midnight = (ahead) => new Date(now).setHours(24 * ahead, 0, 0, 0);
  const [start, end] = [midnight(offset), midnight(offset + 1)];
  /** @param {number} time */
  const x = (time) => Math.min(1, Math.max(0, (time - start) / (end - start)));
  const blocks = week.map((span) => {
    const [from, to] = [Date.parse(span.from), Date.parse(span.to)];
    const awake = span.min === 0 ? "on request" : "awake";
    const bounds = span.unbounded ? awake : `${span.min}–${span.max}`;
    const text = span.max === 0 ? "asleep" : bounds;
    const title = `${span.open?.join(", ") ?? "No schedule"}: ${text}, ${weekTime(from)} to ${weekTime(to)}`;
    const style = `left: ${percent(x(from))}; width: ${percent(x(to) - x(from))}`;
    return (
      x(to) > x(from) &&
      h(
        "span",
        { class: `block ${span.max === 0 ? "sleep" : colour(span.open?.[0])}`, style, title, role: "img", "aria-label": title },
        h("span", {}, text),
      )
    );
  });
  const marker = offset === 0 && h("i", { class: "now", title: "Now", style: `left: ${percent(x(now))}` });
  return h("li", {}, h("span", {}, offset ? dayName.format(start) : "Today"), h("div", {}, blocks, marker));
}

/** @param {Schedule} s */
function describe(s) {
  const bounds = s.max === 0 ? ["asleep"] : [s.min !== undefined && `at least ${s.min}`, s.max !== undefined && `at most ${s.max}`];
  const next = s.next && `${s.open ? "open until" : "opens"} ${weekTime(Date.parse(s.next))}`;
  return [...bounds, next ?? (s.open && "open")].filter(Boolean).join(", ");
}
