// Test a camera before it is added, and offer the settings that the test shows it to need.
import { $, Refusal, api, attempt, say, sentence, values } from "./console.js";

const form = $("#add form");
const [sample, proposal] = [$("#sample"), $("#proposal")];

function propose(text, shown, agreement, settings) {
  $("p", proposal).textContent = sentence(text);
  $("code", proposal).textContent = shown;
  $("button", proposal).textContent = agreement;
  $("button", proposal).onclick = () => {
    for (const [key, value] of Object.entries(settings)) form.elements[key].value = value;
    test();
  };
  proposal.hidden = false;
  say(form, "");
}

async function test() {
  await attempt(form, async () => {
    const { name, ...connection } = values(form);
    sample.hidden = proposal.hidden = true;
    say(form, "Connecting… Have somebody face the camera.", "");
    try {
      const { codec, width, height, picture, proposal: mend } = await api("POST", "/api/cameras/test", connection);
      Object.assign(sample, { src: picture, hidden: false });
      if (!mend) return say(form, `It works: ${width}×${height}, ${codec}`);
      const shown = Object.entries(mend.settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
      propose(`${mend.problem}, so few people would be named`, shown.join(", "), "Correct the picture", mend.settings);
    } catch (error) {
      const [, problem, fingerprint] = (error instanceof Refusal && /^(.*);.* certificate_sha256 = "(\w+)"$/.exec(error.message)) || [];
      if (!fingerprint) throw error;
      const pairs = fingerprint.toUpperCase().match(/../g).join(" ");
      propose(`${problem}. If this SHA-256 fingerprint is your camera's, trust it`, pairs, "Trust this certificate", { certificate_sha256: fingerprint });
    }
  });
  await sample.decode().catch(() => {}); // there may be no picture
  form.lastElementChild.scrollIntoView();
}

$("#test").addEventListener("click", test);
