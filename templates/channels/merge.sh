file={file}
new=$(agentlay wire --render {id}) || exit
[ "$new" = "$(cat "$file" 2>/dev/null)" ] && exit 0
mkdir -p "$(dirname "$file")" && printf '%s\n' "$new" > "$file"
