// Offer to pin the certificate that a refusal names.
import { $, sentence } from "./console.js";

/** Fills in the notice and shows it. Its button gives `trust` the fingerprint. Any other error is thrown again. */
export function offerTrust(notice, error, owner, trust) {
  const [, problem, fingerprint] = /^(.*);.* certificate_sha256 = "([0-9a-f]{64})"$/.exec(error.message) ?? [];
  if (!fingerprint) throw error;
  $("p", notice).textContent = sentence(`${problem}. If this SHA-256 fingerprint is your ${owner}'s, trust it`);
  $("code", notice).textContent = fingerprint.toUpperCase().match(/../g).join(" ");
  Object.assign($("button", notice), { textContent: "Trust this certificate", onclick: () => trust(fingerprint) });
  notice.hidden = false;
}
