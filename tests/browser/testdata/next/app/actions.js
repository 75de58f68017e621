"use server";

import { hostname } from "node:os";

export async function greet(_, form) {
  return `Hello, ${form.get("name")}, from ${hostname()}`;
}
