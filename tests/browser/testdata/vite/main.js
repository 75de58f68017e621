document.querySelector("h1").textContent = "First draft";

import.meta.hot.accept();
