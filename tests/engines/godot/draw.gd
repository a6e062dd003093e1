# Draws the jobs of the JSON file that the command line names. web/browser.mjs describes them.
extends SceneTree

var viewport := SubViewport.new()
var camera := Camera3D.new()


func _initialize() -> void:
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	# The importer makes simpler meshes, which would be drawn at this size. They are other geometry, not another order.
	viewport.mesh_lod_threshold = 0.0
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_COLOR
	camera.add_child(DirectionalLight3D.new())
	viewport.add_child(camera)
	root.add_child(viewport)
	draw_all.call_deferred()


func draw_all() -> void:
	for job in JSON.parse_string(FileAccess.get_file_as_string(OS.get_cmdline_user_args()[0])):
		var packed := load("res://" + job.model.get_file()) as PackedScene
		if not packed:
			continue
		var model := packed.instantiate()
		viewport.add_child(model)
		if job.statements.all(apply.bind(model)):
			await draw(job)
		model.free()
	quit()


func draw(job: Dictionary) -> void:
	viewport.size = Vector2i(job.size[0], job.size[1])
	camera.environment.background_color = Color8(job.background[0], job.background[1], job.background[2])
	var stack := Image.create_empty(viewport.size.x, viewport.size.y * job.views.size(), false, Image.FORMAT_RGB8)
	for index in job.views.size():
		var view: Dictionary = job.views[index]
		camera.look_at_from_position(vector(view.eye), vector(view.target))
		camera.set_perspective(view.fov, view.near, view.far)
		for frame in 2:
			await RenderingServer.frame_post_draw
		var picture := viewport.get_texture().get_image()
		picture.convert(Image.FORMAT_RGB8)
		stack.blit_rect(picture, Rect2i(Vector2i.ZERO, viewport.size), Vector2i(0, viewport.size.y * index))
	stack.save_png(job.out)


# Runs a statement on each object or material of its name. Returns whether there was one, and the statement compiled.
func apply(statement: Dictionary, model: Node) -> bool:
	var targets := targets_of(statement, model)
	var script := GDScript.new()
	script.source_code = "static func run(target):\n" + statement.code.indent("\t")
	if targets.is_empty() or script.reload() != OK:
		printerr("Cannot apply ", statement)
		return false
	for target in targets:
		script.run(target)
	return true


func targets_of(statement: Dictionary, model: Node) -> Array:
	var targets := []
	for node in model.find_children("*", "MeshInstance3D", true, false):
		if statement.owner == "object":
			targets.append(node)
		else:
			targets.append_array(range(node.mesh.get_surface_count()).map(node.get_active_material))
	return targets.filter(
		func(each): return (each.name if each is Node else each.resource_name) == statement.name
	)


func vector(values: Array) -> Vector3:
	return Vector3(values[0], values[1], values[2])
