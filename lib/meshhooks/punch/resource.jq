identity + {deleting: deleting, history: annotated(history), parts: parts(read)}
