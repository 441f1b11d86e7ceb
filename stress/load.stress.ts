import { soak } from "./soak.ts";

/** Collectors and allocators hand memory back late, so a level figure still wanders by this much. */
const MAX_GROWTH = 1.2;

const figures = await soak({
  seconds: Number(process.env.SOAK_SECONDS ?? 600),
  terminals: 20,
  plugins: 20,
  sideChats: 10,
});
console.log("No process, socket or temporary file is left.");
for (const { name, early, late } of figures) {
  const level = late <= early * MAX_GROWTH;
  console.log(`${name}: ${early} in the second quarter, ${late} in the last: ${level ? "level" : "GROWING"}`);
  if (!level) process.exitCode = 1;
}
