import type { Writable } from "node:stream";
import { StreamMessageWriter, type Message } from "vscode-jsonrpc/node";

/** The library writes a frame's header and body apart, which wakes the sidecar twice. */
export class FrameWriter extends StreamMessageWriter {
  constructor(private readonly stream: Writable) {
    super(stream);
  }

  override write(message: Message): Promise<void> {
    return new Promise((resolve, reject) => {
      const body = JSON.stringify(message);
      this.stream.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`, (error) => (error ? reject(error) : resolve()));
    });
  }
}
