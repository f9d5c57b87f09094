def simulate(request):
    return request.query.partition(".")[0] if "first" in request.system else "Nothing."
