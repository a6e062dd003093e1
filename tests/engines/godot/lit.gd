# Draws lit models for the benchmark of fixes, and their exact frames where a job asks. godot_judge.py writes the jobs.
extends "draw.gd"

const Peeling := preload("peeling.gd")
const NODE_TAG := "okeditorNode"

var finder := SubViewport.new()
var finder_camera := Camera3D.new()


func _initialize() -> void:
	super()
	viewport.render_target_update_mode = SubViewport.UPDATE_DISABLED
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color(0.5, 0.5, 0.5)
	# The window shares the viewport's world, and would draw the model too if it had a camera.
	root.disable_3d = true
	finder.render_target_update_mode = SubViewport.UPDATE_DISABLED
	finder.use_hdr_2d = true
	finder.mesh_lod_threshold = viewport.mesh_lod_threshold
	finder_camera.environment = Environment.new()
	finder_camera.environment.background_mode = Environment.BG_COLOR
	finder.add_child(finder_camera)
	root.add_child(finder)


func draw(job: Dictionary) -> void:
	var model := viewport.get_child(-1)
	var peeling := Peeling.new(model) if job.wants_exact else null
	for view in job.views:
		viewport.size = Vector2i(view.size[0], view.size[1])
		finder.size = viewport.size
		camera.environment.background_color = Color8(view.background[0], view.background[1], view.background[2])
		for each in [camera, finder_camera]:
			each.look_at_from_position(vector(view.eye), vector(view.target), vector(view.up))
			each.set_perspective(view.fov, view.near, view.far)
		camera.get_child(0).global_basis = Basis.looking_at(vector(view.lamp), vector(view.up))
		if view.time != null:
			pose(model, view.time)
		# A skeleton and the bounds that follow from it are brought up to date by a frame.
		await take(viewport)
		(await take(viewport)).save_png(view.out + "-drawn.png")
		var exact: Image = await peeling.exact(viewport, finder, take) if peeling else null
		if exact:
			exact.save_png(view.out + "-exact.png")


# The model has only the clip that is wanted.
func pose(model: Node, time: float) -> void:
	for player in model.find_children("*", "AnimationPlayer", true, false):
		for clip in Array(player.get_animation_list()).filter(func(each): return each != "RESET"):
			player.play(clip, -1, 0.0)
			player.seek(time, true)


func take(from: SubViewport) -> Image:
	from.render_target_update_mode = SubViewport.UPDATE_ONCE
	await RenderingServer.frame_post_draw
	return from.get_texture().get_image()


# Here a statement names its targets as the web viewer's do: by the indices of nodes and their primitives in the file.
func targets_of(statement: Dictionary, model: Node) -> Array:
	var targets := []
	for node in model.find_children("*", "MeshInstance3D", true, false):
		for part in statement.parts:
			if node.get_meta("extras", {}).get(NODE_TAG, -1) == part[0]:
				targets.append(node if statement.owner == "object" else node.get_active_material(part[1]))
	return targets
