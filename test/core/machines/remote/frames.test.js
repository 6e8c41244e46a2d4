import fc from "fast-check";
import { Frames, newMark } from "../../../../dist/core/machines/remote/protocol.js";
import { test } from "../../../support/test.js";

test("replies of any bytes are recovered, whatever lies between and however they are cut", (t) => {
  const mark = newMark();
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 4 }).map((bytes) => Buffer.from(bytes).toString("latin1")),
    fc.constantFrom("\r", "\n", "\r\n", "M", `${mark.slice(0, -1)}-`),
  );
  const bytes = fc.string({ unit: piece });
  const frames = fc.array(fc.tuple(bytes, fc.nat(), bytes, bytes, fc.nat(255).map(String)));

  const property = (sent, size, crlf) => {
    const whole = sent.map((parts) => parts.join(mark) + mark).join("");
    const stream = crlf ? whole.replaceAll("\n", "\r\n") : whole;
    const reader = new Frames(mark, () => {}, crlf);
    const chunks = stream.match(new RegExp(`[^]{1,${size}}`, "g")) ?? [];
    t.deepEqual(
      chunks.flatMap((chunk) => reader.push(chunk)),
      sent.map(([, id, stdout, stderr, status]) => ({
        id,
        stdout: Buffer.from(stdout, "latin1"),
        stderr: Buffer.from(stderr, "latin1"),
        status,
      })),
    );
  };
  fc.assert(fc.property(frames, fc.integer({ min: 1, max: 99 }), fc.boolean(), property), {
    seed: 5,
  });
});
