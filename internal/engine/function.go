package engine

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

func (s *server[C]) describeFunctions() map[string]*tfprotov6.Function {
	functions := make(map[string]*tfprotov6.Function, len(s.provider.Functions))
	for _, f := range s.provider.Functions {
		function := &tfprotov6.Function{Summary: f.Summary, Description: f.Doc, Return: &tfprotov6.FunctionReturn{Type: f.Returns.Type()}}
		for _, parameter := range f.Parameters {
			info := parameter.Info()
			function.Parameters = append(function.Parameters, &tfprotov6.FunctionParameter{Name: info.Name, Description: info.Doc, Type: parameter.Type()})
		}
		functions[f.Name] = function
	}
	return functions
}

func (s *server[C]) GetFunctions(context.Context, *tfprotov6.GetFunctionsRequest) (*tfprotov6.GetFunctionsResponse, error) {
	return &tfprotov6.GetFunctionsResponse{Functions: s.describeFunctions()}, nil
}

func (s *server[C]) CallFunction(ctx context.Context, req *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	resp := &tfprotov6.CallFunctionResponse{}
	reported := s.handleTypeRPC(ctx, s.provider.Functions, "call", req.Name, func(_ context.Context, _ *diagnostics, f *Function) (err error) {
		if len(req.Arguments) != len(f.Parameters) {
			return fmt.Errorf("%s takes %d arguments, got %d", f.Name, len(f.Parameters), len(req.Arguments))
		}
		args := make([]schema.Value, len(f.Parameters))
		for i, parameter := range f.Parameters {
			if args[i], err = parameter.Unmarshal(req.Arguments[i].MsgPack); err != nil {
				return err
			}
		}
		result, err := f.Call(args)
		if err != nil {
			return err
		}
		encoded, err := f.Returns.Marshal(result)
		resp.Result = &tfprotov6.DynamicValue{MsgPack: encoded}
		return err
	})
	if len(reported) > 0 {
		resp.Result, resp.Error = nil, &tfprotov6.FunctionError{Text: reported[0].Detail}
	}
	return resp, nil
}
