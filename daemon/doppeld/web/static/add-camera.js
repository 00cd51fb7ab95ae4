// Test a camera before it is added, and offer the settings that the test shows it to need.
import { offerTrust } from "./certificates.js";
import { $, api, attempt, say, sentence, values } from "./console.js";

const form = $("#add form");
const [sample, proposal] = [$("#sample"), $("#proposal")];

function testWith(settings) {
  for (const [key, value] of Object.entries(settings)) form.elements[key].value = value;
  test();
}

function propose({ problem, settings }) {
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  $("p", proposal).textContent = sentence(`${problem}, so few people would be named`);
  $("code", proposal).textContent = lines.join(", ");
  Object.assign($("button", proposal), { textContent: "Correct the picture", onclick: () => testWith(settings) });
  proposal.hidden = false;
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
      propose(mend);
    } catch (error) {
      offerTrust(proposal, error, "camera", (certificate_sha256) => testWith({ certificate_sha256 }));
    }
    say(form, "");
  });
  await sample.decode().catch(() => {}); // there may be no picture
  form.lastElementChild.scrollIntoView();
}

$("#test").addEventListener("click", test);
