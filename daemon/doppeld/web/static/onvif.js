// Find ONVIF cameras, show a picture from each of one's streams, and add a stream.
import { offerTrust } from "./certificates.js";
import { $, Refusal, api, element, onSubmit, say, values } from "./console.js";

const [dialog, login, trust, streams] = ["", "-login", "-trust", "-streams"].map((part) => $(`#onvif${part}`));
let pinned = null;
let hasAdded = false;

onSubmit($("#onvif-search"), async (form) => {
  const list = $("ul", form);
  say(form, "Searching…", "");
  const found = await api("POST", "/api/onvif/search", {});
  list.replaceChildren(...found.map(foundCamera));
  list.hidden = !found.length;
  say(form, found.length ? "" : "No camera answered. A search cannot leave this network or a container: type the host below", "warn");
});

function foundCamera({ address, host, name, model }) {
  const title = name.includes(model) ? name : `${name} ${model}`.trim();
  const choose = element("button", { type: "button", ariaLabel: `Choose ${host}` }, "Choose");
  choose.onclick = () => {
    login.elements.address.value = address;
    forgetCamera();
    login.elements.username.focus();
  };
  const what = element("span", { className: "what" }, element("strong", {}, title || "Camera"), element("small", {}, host));
  return element("li", { className: "row user" }, what, choose);
}

function forgetCamera() {
  pinned = null;
  trust.hidden = true;
  streams.replaceChildren();
}

login.elements.address.addEventListener("input", forgetCamera);

onSubmit(login, async () => {
  const { address, username, password } = values(login);
  trust.hidden = true;
  streams.replaceChildren();
  say(login, "Asking the camera…", "");
  try {
    const listed = await api("POST", "/api/onvif/streams", { address, username, password, certificate_sha256: pinned });
    showStreams(listed, username ? { username, password } : {});
  } catch (error) {
    offerTrust(trust, error, "camera", (fingerprint) => {
      pinned = fingerprint;
      login.requestSubmit();
    });
  }
  say(login, "");
});

/** Pictures are taken one at a time: a camera serves few viewers at once, and counts each refused login. */
async function showStreams(listed, credentials) {
  const connections = listed.map(({ source }) => ({ source, ...credentials }));
  const cards = listed.map((stream, index) => streamCard(stream, connections[index]));
  streams.replaceChildren(...cards);
  streams.scrollIntoView();
  let refusal = null;
  for (const [index, card] of cards.entries()) {
    if (!card.isConnected) return;
    try {
      if (refusal) throw refusal;
      showSample(card, await api("POST", "/api/cameras/test", connections[index]));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.message.includes("password")) refusal = error;
      say($(".screen", card), `No picture: ${error.message}`, "bad");
    }
  }
}

function showSample(card, { codec, width, height, picture, proposal }) {
  const screen = $(".screen", card);
  $("small", card).textContent = `${width}×${height} ${codec}`;
  screen.replaceChildren(element("img", { src: picture, alt: `The picture of ${$("bdi", card).textContent}` }));
  if (proposal) say(screen, `${proposal.problem}, so few people would be named. Adjust corrects it`, "warn");
}

function streamCard({ name, profile, width, height }, connection) {
  const card = $("#onvif-stream").content.firstElementChild.cloneNode(true);
  $("bdi", card).textContent = profile;
  $("small", card).textContent = width ? `${width}×${height}` : "";
  $("input", card).value = name;
  say($(".screen", card), "Waiting for a picture…", "");
  onSubmit(card, async () => {
    await api("POST", "/api/cameras", { ...values(card), ...connection });
    hasAdded = true;
    const done = element("button", { type: "button", className: "primary", onclick: () => dialog.close() }, "Done");
    $(".fields", card).replaceWith(element("div", { className: "offer", role: "status" }, element("p", {}, "Added."), done));
    done.focus();
  });
  $("[type=button]", card).onclick = () => adjust({ ...values(card), ...connection });
  return card;
}

/** Hands a stream to "Add a camera", which has every setting and proposes the right ones. */
function adjust(settings) {
  const form = $("#add form");
  form.reset();
  for (const [key, value] of Object.entries(settings)) form.elements[key].value = value;
  $("#add").showModal();
  $("#test").click();
}

// It stays open after an addition, since a recorder has more to add.
dialog.addEventListener("close", () => (hasAdded ? location.reload() : streams.replaceChildren()));
