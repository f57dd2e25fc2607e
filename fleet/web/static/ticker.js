// A worker's timers keep their pace in a background tab. The page's own would slow to one a minute.

setInterval(() => postMessage("tick"), 1000);
