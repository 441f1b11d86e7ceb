import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../support/paths.ts";
import { readOffer } from "./read-offer.ts";

const lines = Object.entries(await readOffer()).map((entry) => entry.map((part) => JSON.stringify(part)).join(": "));
writeFileSync(join(root, "test/released/offer.json"), `{\n${lines.join(",\n")}\n}\n`);
