// A 250 kB GGUF model that reads one token per byte and always gives the same reply. It lets llama.cpp's real server
// run offline, with its real wire formats, prompt cache and overflow errors. It says nothing about answer quality.

/** No character occurs twice, because each one alone decides the next. */
export const PARROT_REPLY = "Quick-brown.";

const WIDTH = 64;
const ALIGN = 32;
const END = "<|im_end|>";
const specials = ["<unk>", "<s>", "<|im_start|>", END];
const byteToken = (b) => `<0x${b.toString(16).toUpperCase().padStart(2, "0")}>`;
const tokens = [...specials, ...Array.from({ length: 256 }, (_, b) => byteToken(b)), "▁"];
const reply = [...[...PARROT_REPLY].map((c) => byteToken(c.charCodeAt(0))), END];

const template = [
  "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}",
  "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}",
  "{% for c in m.tool_calls or [] %}<tool_call>\n",
  '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}\n</tool_call>',
  "{% endfor %}<|im_end|>\n{% endfor %}",
  "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
].join("");

const bytesOf = (typed) => Buffer.from(typed.buffer);
const u32 = (n) => bytesOf(Uint32Array.of(n));
const u64 = (n) => bytesOf(BigUint64Array.of(BigInt(n)));
const f32 = (n) => bytesOf(Float32Array.of(n));
const text = (s) => Buffer.concat([u64(Buffer.byteLength(s)), Buffer.from(s)]);
const TYPE = { u32: 4, i32: 5, f32: 6, text: 8, array: 9 };
const value = (type, bytes) => Buffer.concat([u32(type), bytes]);
const list = (type, items) => value(TYPE.array, Buffer.concat([u32(type), u64(items.length), ...items]));
const tokenKind = (t) => (t === "<unk>" ? 2 : specials.includes(t) ? 3 : t === "▁" ? 1 : 6);

const metadata = {
  "general.architecture": value(TYPE.text, text("llama")),
  "llama.context_length": value(TYPE.u32, u32(131072)),
  "llama.embedding_length": value(TYPE.u32, u32(WIDTH)),
  "llama.block_count": value(TYPE.u32, u32(1)),
  "llama.feed_forward_length": value(TYPE.u32, u32(WIDTH)),
  "llama.attention.head_count": value(TYPE.u32, u32(1)),
  "llama.attention.layer_norm_rms_epsilon": value(TYPE.f32, f32(1e-5)),
  "tokenizer.ggml.model": value(TYPE.text, text("llama")),
  "tokenizer.ggml.tokens": list(TYPE.text, tokens.map(text)),
  "tokenizer.ggml.token_type": list(
    TYPE.i32,
    tokens.map((t) => u32(tokenKind(t))),
  ),
  "tokenizer.ggml.eos_token_id": value(TYPE.u32, u32(tokens.indexOf(END))),
  "tokenizer.chat_template": value(TYPE.text, text(template)),
};

// The layer adds nothing, so the last token alone picks the next: the reply's nth token embeds
// to axis n + 1, any other token to axis 0, and axis n votes for the reply's nth token.
const matrix = (rows, axisOf = () => -1) => ({
  shape: [WIDTH, rows],
  data: Float32Array.from({ length: WIDTH * rows }, (_, i) => (i % WIDTH === axisOf(Math.floor(i / WIDTH)) ? 4 : 0)),
});
const ones = { shape: [WIDTH], data: new Float32Array(WIDTH).fill(1) };
const layer = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
const tensors = Object.entries({
  token_embd: matrix(tokens.length, (row) => reply.indexOf(tokens[row]) + 1),
  output: matrix(tokens.length, (row) => reply.indexOf(tokens[row])),
  output_norm: ones,
  "blk.0.attn_norm": ones,
  "blk.0.ffn_norm": ones,
  ...Object.fromEntries(layer.map((name) => [`blk.0.${name}`, matrix(WIDTH)])),
});

export function parrotModel(): Buffer {
  let offset = 0;
  const header = Buffer.concat([
    Buffer.from("GGUF"),
    u32(3),
    u64(tensors.length),
    u64(Object.keys(metadata).length),
    ...Object.entries(metadata).flatMap(([key, bytes]) => [text(key), bytes]),
    ...tensors.flatMap(([name, { shape, data }]) => {
      const entry = [text(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset)];
      offset += data.byteLength;
      return entry;
    }),
  ]);
  const padding = Buffer.alloc((ALIGN - (header.length % ALIGN)) % ALIGN);
  return Buffer.concat([header, padding, ...tensors.map(([, t]) => bytesOf(t.data))]);
}
