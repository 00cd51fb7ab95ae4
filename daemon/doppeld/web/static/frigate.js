// Connect Frigate, and add its cameras.
import { offerTrust } from "./certificates.js";
import { $, $$, Refusal, api, ask, attempt, element, onSubmit, sentence, values } from "./console.js";

const [login, cameras, certificate] = [$("#frigate-login"), $("#frigate-cameras"), $("#frigate-certificate")];
const problems = element("p", { className: "notice warn", role: "status", hidden: true });
$("main > header").after(problems);

function show(form) {
  for (const each of [login, cameras]) each.hidden = each !== form;
}

function row({ name, restreamed, added }) {
  const box = element("input", { type: "checkbox", value: name, checked: restreamed || added, disabled: added || !restreamed });
  const note = added ? "added" : restreamed ? "" : "not restreamed: add it to go2rtc in Frigate";
  return element("li", {}, element("label", { className: "check" }, box, name, element("small", {}, note)));
}

async function listCameras() {
  show(cameras);
  await attempt(cameras, async () => {
    const found = await api("GET", "/api/frigate/cameras");
    $("#frigate-faces").hidden = !found.recognises_faces;
    $("ul", cameras).replaceChildren(...found.cameras.map(row));
  });
}

async function connect(pin = {}) {
  certificate.hidden = true;
  try {
    await api("PUT", "/api/frigate", { ...values(login), ...pin });
  } catch (error) {
    offerTrust(certificate, error, "Frigate", (certificate_sha256) => attempt(login, () => connect({ certificate_sha256 })));
    return;
  }
  login.reset();
  await listCameras();
}

async function readState() {
  const state = await api("GET", "/api/frigate");
  problems.textContent = state.problems.map(sentence).join(" ");
  problems.hidden = !state.problems.length;
  return state;
}

onSubmit(login, () => connect());

onSubmit(cameras, async () => {
  const chosen = $$("li input:checked:enabled", cameras);
  if (!chosen.length) throw new Refusal("choose a camera first");
  for (const box of chosen) {
    await api("POST", "/api/frigate/cameras", { ...values(cameras), name: box.value });
    box.disabled = true;
  }
  location.reload();
});

$("#open-frigate").addEventListener("click", async () => {
  const { configured } = await readState();
  show(configured ? cameras : login);
  $("#frigate").showModal();
  if (configured) await listCameras();
});

$("#frigate-change").addEventListener("click", () => show(login));

$("#frigate-disconnect").addEventListener("click", () =>
  attempt(cameras, async () => {
    if (!(await ask("The names that Frigate has will stay there, even if you erase somebody here.", "Disconnect"))) return;
    await api("DELETE", "/api/frigate");
    location.reload();
  }),
);

// The Live page says so itself when the daemon does not answer.
const watch = () => readState().catch(() => {}).then(() => setTimeout(watch, 5000));
watch();
