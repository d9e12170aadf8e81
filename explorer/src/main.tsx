import "@fontsource-variable/inter/wght.css";
import "./ui/theme.css";
import "./ui/ui.css";
import "./ui/narrow.css";

import { QueryClientProvider } from "@tanstack/react-query";
import { BrowserRouter } from "react-router";

import { queryClient } from "./api/useGraph";
import { App } from "./App";
import { mount } from "./mount";
import { applyTheme } from "./shell/theme";
import { keepFocus } from "./ui/focus";
import { ignoreRepeats } from "./ui/repeats";

applyTheme();
ignoreRepeats();
keepFocus();
void mount((session) => (
  <QueryClientProvider client={queryClient}>
    <BrowserRouter basename={new URL(".", location.href).pathname}>
      <App session={session} />
    </BrowserRouter>
  </QueryClientProvider>
));
