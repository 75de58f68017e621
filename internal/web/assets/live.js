// Keeps a share page in touch with the gateway: it hears of the review's end, and
// passes the agent's scripts to the product.

/** @typedef {{title: string, message: string, hint: string}} Ending */

/** @type {Promise<Window> | undefined} */
let scene;

/**
 * Loads the page that has the product's origin. A POST passes by the product's service worker.
 * @param {HTMLIFrameElement} product
 * @returns {Promise<Window>}
 */
function loadScene(product) {
  const frame = Object.assign(document.createElement("iframe"), { name: "scene", hidden: true, sandbox: "allow-scripts allow-same-origin" });
  const action = new URL("/.boxgate/scene", product.src).href;
  const form = Object.assign(document.createElement("form"), { method: "post", action, target: frame.name, hidden: true });
  document.body.append(frame, form);
  return new Promise((loaded) => {
    frame.addEventListener("load", () => frame.contentDocument || loaded(/** @type {Window} */ (frame.contentWindow)));
    form.submit();
  });
}

/**
 * @param {HTMLIFrameElement} product
 * @param {string} script
 * @returns {Promise<object>}
 */
async function evaluate(product, script) {
  const target = await (scene ??= loadScene(product));
  const { port1, port2 } = new MessageChannel();
  target.postMessage(script, new URL(product.src).origin, [port2]);
  // The frame may hold an error page, or the script may never settle: the next one gets a new frame.
  const giveUp = setTimeout(() => {
    document.querySelectorAll("iframe[name=scene], form[target=scene]").forEach((element) => element.remove());
    scene = undefined;
  }, 20_000);
  return new Promise((answered) => {
    port1.onmessage = ({ data }) => {
      clearTimeout(giveUp);
      answered(data);
    };
  });
}

/**
 * @param {string} path that of the share page
 * @param {HTMLIFrameElement | null} product
 * @param {{onEnded: (ending: Ending) => void, onScene: (script: string) => void}} page
 */
export function follow(path, product, { onEnded, onScene }) {
  /** @type {WebSocket} */
  let socket;
  let pause = 0;
  let over = false;
  /** @param {object} message */
  const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));

  function connect() {
    socket = new WebSocket(location.origin.replace("http", "ws") + path + "/live");
    socket.onclose = () => over || setTimeout(connect, (pause = Math.min(2 * pause + 250, 10_000)));
    socket.onmessage = async ({ data }) => {
      const { ended, id, script } = JSON.parse(data);
      if (ended) {
        over = true;
        onEnded(ended);
      } else if (product) {
        onScene(script);
        send({ ...(await evaluate(product, script)), id });
      }
    };
  }

  connect();
  // Of several pages, scripts go to the one that was last in front.
  document.addEventListener("visibilitychange", () => document.hidden || send({}));
  addEventListener("focus", () => send({}));
}
