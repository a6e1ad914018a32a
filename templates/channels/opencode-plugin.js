// Runs agentlay's check when a session goes idle, and tells the model once.
export const Agentlay = async ({ client, $, directory }) => {
  const told = new Set();
  return {
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      const path = { id: event.properties.sessionID };
      if (told.delete(path.id)) return;
      try {
        const session = await client.session.get({ path });
        if (session.data?.parentID) return;
        const check = $`agentlay check --hook opencode`.cwd(directory);
        const { reason } = await check.nothrow().quiet().json();
        const parts = [{ type: "text", text: reason }];
        told.add(path.id);
        await client.session.promptAsync({ path, body: { parts } });
      } catch {
        // A pass prints nothing, and a missing binary must not hold up a turn.
      }
    },
  };
};
