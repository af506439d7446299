// The buttons that move a release. Each asks first, and says what will happen.
import { byId, h, render } from "./dom.js";
import { capital } from "./format.js";
import { api, pathOf } from "./live.js";
import { context, toast } from "./shell.js";

/** @import { ActionRequest, Detail, Release, Revision } from "./types.js" */
/** @typedef {{ action: string, label: string, look?: string, effect: string, request?: ActionRequest }} Offer */

const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));

export const closeDialog = () => dialog.close();

/** @param {Detail} detail @param {Release} r @returns {Offer[]} */
function offers(detail, r) {
  const revision = `Revision ${r.revision}`;
  const group = r.group?.stage && r.group.name;
  const ready = group ? `its pods and the rest of group ${group} are` : "its pods are";
  const others = group ? ` The members of group ${group} that are released with it are aborted too.` : "";
  return [
    {
      action: "promote",
      label: "Promote",
      look: detail.state === "Paused" ? "primary" : "",
      effect: promotion(detail, r),
    },
    {
      action: "override-freeze",
      label: "Override freeze",
      look: "danger",
      effect: `${revision} goes on through any freeze or closed window. If it is at a pause, that ends. Your user name is recorded.`,
    },
    { action: "retry", label: "Retry", look: "primary", effect: `${revision} is released again from the start, with fresh analysis.` },
    {
      action: "promote-full",
      label: "Promote fully",
      effect: `Every remaining step, pause and analysis is skipped. ${revision} takes all traffic once ${ready} ready.`,
    },
    { action: "pause", label: "Pause", effect: "No step completes until you resume. Analysis and autoscaling carry on." },
    { action: "resume", label: "Resume", effect: "The manual pause is lifted, and no step is skipped." },
    {
      action: "abort",
      label: "Abort",
      look: "danger",
      effect:
        r.updating && !r.aborted
          ? `All traffic returns to the stable revision. ${revision} then loses its pods, until you retry.${others}`
          : "All traffic stays with the stable revision. The new pod template is not released until you retry.",
    },
    { action: "set-image", label: "Set image", effect: "A changed image starts a new release." },
    { action: "restart", label: "Restart", effect: "Every pod is replaced, a few at a time. The revision stays the same." },
  ].filter(({ action }) => (action === "resume" ? r.actions && !r.actions.includes("pause") : r.actions?.includes(action)));
}

/** @param {Detail} detail @param {Release} r */
function promotion(detail, r) {
  if (r.strategy === "BlueGreen") return `The wait ends, and the active Service switches to revision ${r.revision} once that is ready.`;
  const [current, next] = [detail.steps?.[r.step - 1], detail.steps?.[r.step]];
  if (!current) return "The release carries on.";
  const then = next ? `Next is step ${r.step + 1}: ${next.text}.` : `Revision ${r.revision} then takes all traffic.`;
  const verb = current.kind === "pause" ? "moves on from" : "skips the rest of";
  return `Revision ${r.revision} ${verb} step ${r.step}: ${current.text}. ${then}`;
}

/** @param {Detail} detail */
export function actionBar(detail) {
  if (!detail.release) return null;
  return h(
    "div",
    { class: "actions", role: "group", "aria-label": "Release actions" },
    offers(detail, detail.release).map((offer) => button(detail, offer)),
  );
}

/** @param {Detail} detail @param {Revision} to */
export function undoButton(detail, to) {
  if (!detail.release?.actions?.includes("undo") || to.revision === detail.release.revision) return null;
  const values = detail.release.config ? " So are its values of the configuration; your ConfigMaps and Secrets stay as they are." : "";
  const effect = `The pod template of revision ${to.revision} (${to.images?.join(", ")}) is released again.${values}`;
  return button(detail, { action: "undo", label: "Roll back", look: "small", effect, request: { revision: to.revision } });
}

/** @param {Detail} detail @param {Offer} offer */
function button(detail, offer) {
  return h(
    "button",
    { "data-key": offer.action, class: offer.look, "aria-haspopup": "dialog", onclick: () => ask(detail, offer) },
    offer.label,
  );
}

/**
 * @param {Detail} detail As it was when the button was pressed. The action carries its position, so that the server
 * refuses it if the release has moved on.
 * @param {Offer} offer
 */
function ask(detail, offer) {
  const containers = offer.action === "set-image" ? (detail.containers ?? []) : [];
  let busy = false;

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    const form = new FormData(event.target);
    const typed = containers.map(({ name, image }) => ({ name, image, wanted: String(form.get(name)).trim() }));
    const images = Object.fromEntries(typed.filter((c) => c.wanted !== c.image).map((c) => [c.name, c.wanted]));
    if (containers.length && !Object.keys(images).length) {
      draw("No image is changed.");
      return;
    }
    busy = true;
    draw();
    const { ok, message } = await send(detail, offer.action, { ...offer.request, images, ifPosition: detail.position ?? "" });
    busy = false;
    if (ok) {
      dialog.close();
      toast(message);
    } else {
      draw(message);
      if (!dialog.open) dialog.showModal();
    }
  }

  /** @param {string} [failure] */
  function draw(failure) {
    const fields = containers.map(({ name, image }) =>
      h("label", {}, name, h("input", { name, value: image, required: true, spellcheck: "false", autocomplete: "off" })),
    );
    render(
      dialog,
      h(
        "form",
        { onsubmit: submit },
        h("h2", { id: "confirm-title" }, `${offer.label}: ${detail.name}`),
        h("small", {}, [context(), detail.namespace, detail.kind].filter(Boolean).join(" · ")),
        h("p", { id: "confirm-effect" }, offer.effect),
        fields,
        failure && h("p", { id: "failure", class: "notice bad", role: "alert" }, capital(failure)),
        h(
          "footer",
          {},
          h("button", { id: "cancel", type: "button", onclick: closeDialog }, "Cancel"),
          h("button", { id: "proceed", class: offer.look === "danger" ? "primary danger" : "primary", "aria-disabled": busy }, offer.label),
        ),
      ),
    );
  }

  render(dialog);
  draw();
  dialog.showModal();
}

/** @param {Detail} detail @param {string} action @param {ActionRequest} request @returns {Promise<{ ok: boolean, message: string }>} */
async function send(detail, action, request) {
  try {
    const response = await fetch(`${api}/${pathOf(detail)}/${action}`, {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(request),
    });
    return { ok: response.ok, message: (await response.json()).message };
  } catch {
    return {
      ok: false,
      message: "The dashboard did not answer, so this may or may not have been done. Look at the release before you try again.",
    };
  }
}
