"use client";

import { useActionState, useEffect, useState } from "react";
import { greet } from "./actions";

export default function Page() {
  const [greeting, action] = useActionState(greet, "");
  // Until the page is hydrated, the form would be sent as a plain page load.
  const [hydrated, setHydrated] = useState(false);
  useEffect(() => setHydrated(true), []);
  return (
    <form action={action}>
      <h1>First draft</h1>
      <input name="name" />
      <button disabled={!hydrated}>Greet</button>
      <p>{greeting}</p>
    </form>
  );
}
