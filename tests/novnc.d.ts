// What the pages use of noVNC, which is served from its installed package.

declare module "*/novnc/core/rfb.js" {
  export default class RFB extends EventTarget {
    constructor(target: HTMLElement, channel: WebSocket);
    viewOnly: boolean;
    sendKey(keysym: number, code: string | null, down?: boolean): void;
    disconnect(): void;
  }
}

declare module "*/novnc/core/input/keyboard.js" {
  export default class Keyboard {
    constructor(target: HTMLElement);
    onkeyevent: (keysym: number, code: string, down: boolean) => void;
    grab(): void;
    ungrab(): void;
  }
}

declare module "*/novnc/core/input/keysymdef.js" {
  const keysyms: { lookup(codePoint: number): number };
  export default keysyms;
}
