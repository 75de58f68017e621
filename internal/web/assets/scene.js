// Runs in a hidden frame with the product's origin, beside the product's own
// frame, and evaluates there what the share page passes on from the agent.

const maxValue = 256 * 1024;

/** @returns {Window & typeof globalThis} */
function findProduct() {
  for (let i = 0; i < parent.length; i++) {
    try {
      const frame = /** @type {Window & typeof globalThis} */ (parent[i]);
      if (frame !== window && frame.document) return frame;
    } catch {
      // It is of another origin.
    }
  }
  throw new Error("the person's frame shows another site, or nothing yet");
}

/**
 * @param {Window & typeof globalThis} product
 * @param {string} script
 * @returns {unknown}
 */
function evaluate(product, script) {
  try {
    product.eval("0");
  } catch {
    // The product forbids eval, so the script runs here, with all of the product's globals but that one.
    const scope = "with (product) with ({ eval: ownEval }) return eval(script)";
    return new Function("product", "ownEval", "script", scope).call(product, product, window.eval, script);
  }
  return product.eval(script);
}

/**
 * @param {string} _key
 * @param {any} value
 */
function plain(_key, value) {
  if (typeof value === "bigint" || typeof value === "function" || typeof value?.stack === "string") return String(value);
  if (typeof value?.nodeType === "number") return value.outerHTML ?? value.documentElement?.outerHTML ?? value.textContent;
  if (typeof value === "object" && !Array.isArray(value) && value?.[Symbol.iterator]) return [...value];
  return value;
}

/** @param {string} script */
async function run(script) {
  try {
    const product = findProduct();
    const { pathname, search, hash } = product.location;
    const json = JSON.stringify(await evaluate(product, script), plain) ?? "null";
    if (json.length > maxValue) throw new Error(`its value has ${json.length} characters, and the limit is ${maxValue}`);
    return { value: JSON.parse(json), path: (pathname + search + hash).slice(0, 2000) };
  } catch (error) {
    return { error: String(error).slice(0, 2000) };
  }
}

// Only the share page can be this one's parent.
addEventListener("message", async ({ source, data, ports }) => {
  if (source === parent) ports[0]?.postMessage(await run(data));
});
